# ergmeter_add_programs(FOLDER PREFIX prefix OUT variable [EXCLUDE_FROM_ALL])
#
# Builds each FOLDER/NAME.c, and NAME.cpp where C++ is on, to FOLDER/NAME in the build tree, against the
# shared library. The targets are named prefixNAME and listed in the variable.
function(ergmeter_add_programs folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "PREFIX;OUT" "")
  set(patterns ${folder}/*.c)
  if(CMAKE_CXX_COMPILER_LOADED)
    list(APPEND patterns ${folder}/*.cpp)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(targets "")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(target ${arg_PREFIX}${name})
    add_executable(${target} ${source})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder} EXCLUDE_FROM_ALL ${arg_EXCLUDE_FROM_ALL})
    # Empty, so that a file may also say "#define _GNU_SOURCE" itself.
    target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE=>)
    target_link_libraries(${target} PRIVATE ergmeter::ergmeter ${system_libraries})
    list(APPEND targets ${target})
  endforeach()
  set(${arg_OUT} ${targets} PARENT_SCOPE)
endfunction()
