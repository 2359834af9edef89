# Use the real vision_msgs. Only the ROS wheels on PyPI, which have none, get our stand-in:
# elsewhere it would hide the real package once that was installed.
find_package(vision_msgs 4 QUIET)
if(vision_msgs_FOUND)
  return()
endif()
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import ros_wheels_bootstrapper"
  RESULT_VARIABLE wheels_missing ERROR_QUIET)
if(wheels_missing)
  message(FATAL_ERROR "vision_msgs 4 is missing. Run: rosdep install --from-paths src --ignore-src")
endif()

include(ExternalProject)
set(staged ${PROJECT_BINARY_DIR}/vision_msgs_staged)
ExternalProject_Add(vision_msgs_stand_in
  SOURCE_DIR ${PROJECT_SOURCE_DIR}/compat/vision_msgs
  CMAKE_CACHE_ARGS
    -DBUILD_TESTING:BOOL=OFF
    "-DCMAKE_INSTALL_PREFIX:PATH=${staged}"
    "-DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}"
    "-DPython3_EXECUTABLE:FILEPATH=${Python3_EXECUTABLE}"
    "-DPYTHON_INSTALL_DIR:STRING=python")
install(DIRECTORY ${staged}/lib ${staged}/share DESTINATION .)
install(DIRECTORY ${staged}/python/vision_msgs DESTINATION ${python_dir})
