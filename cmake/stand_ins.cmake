# Use the real message package. Only the ROS wheels on PyPI, which have none, get our stand-in:
# elsewhere it would hide the real package once that was installed.
include(ExternalProject)
function(find_or_stand_in package)
  find_package(${package} ${ARGN} QUIET)
  if(${package}_FOUND)
    return()
  endif()
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import ros_wheels_bootstrapper"
    RESULT_VARIABLE wheels_missing ERROR_QUIET)
  if(wheels_missing)
    message(FATAL_ERROR
      "${package} ${ARGN} is missing. Run: rosdep install --from-paths src --ignore-src")
  endif()

  set(staged ${PROJECT_BINARY_DIR}/${package}_staged)
  ExternalProject_Add(${package}_stand_in
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/compat/${package}
    CMAKE_CACHE_ARGS
      -DBUILD_TESTING:BOOL=OFF
      "-DCMAKE_INSTALL_PREFIX:PATH=${staged}"
      "-DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}"
      "-DPython3_EXECUTABLE:FILEPATH=${Python3_EXECUTABLE}"
      "-DPYTHON_INSTALL_DIR:STRING=python")
  install(DIRECTORY ${staged}/include ${staged}/lib ${staged}/share DESTINATION .)
  install(DIRECTORY ${staged}/python/${package} DESTINATION ${python_dir})
endfunction()

find_or_stand_in(vision_msgs 4)
find_or_stand_in(tf2_msgs)
