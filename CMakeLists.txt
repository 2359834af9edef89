cmake_minimum_required(VERSION 3.21)
project(augpod_ros)
option(INSTALL_LIBRARY "Install the Python modules too. Off when pip installs them." ON)
include(cmake/ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_get_python_install_dir(python_dir)
include(cmake/stand_ins.cmake)

set(package_dir ${python_dir}/${PROJECT_NAME})
if(INSTALL_LIBRARY)
  # rosidl calls ament_python_install_package(augpod_ros) itself and a second call is an error,
  # so our modules are installed beside the generated ones.
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${package_dir}
    PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
  install(DIRECTORY config msg DESTINATION ${package_dir}/share)
  install(DIRECTORY compat/vision_msgs/msg DESTINATION ${package_dir}/share/compat/vision_msgs)
  install(PROGRAMS scripts/augpod DESTINATION bin)
endif()
install(PROGRAMS scripts/augpod scripts/detector_node DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

if(BUILD_TESTING)
  # The python3 on PATH, because torch lives in the user's venv.
  set(results ${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/pytest.xunit.xml)
  ament_add_test(pytest TIMEOUT 3600 RESULT_FILE ${results} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
    COMMAND python3 -m pytest ${PROJECT_SOURCE_DIR}/test -p no:cacheprovider --junit-xml=${results}
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
