# The static library is one relocatable object whose hidden symbols are made local. Internal names such as
# fail() then cannot clash with a program's, and a program that calls anything also gets the constructor.
separate_arguments(target_flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
  list(APPEND target_flags ${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET})
endif()
add_custom_command(OUTPUT ergmeter.o
  COMMAND ${CMAKE_C_COMPILER} ${target_flags} -fno-lto -fno-sanitize=all -r -nostdlib -o joined.o
          $<TARGET_OBJECTS:ergmeter_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden joined.o ergmeter.o
  DEPENDS ergmeter_objects $<TARGET_OBJECTS:ergmeter_objects>
  BYPRODUCTS joined.o
  COMMENT "Joining the library into one object"
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(ergmeter_static STATIC ${PROJECT_BINARY_DIR}/ergmeter.o)
add_library(ergmeter::static ALIAS ergmeter_static)
set_target_properties(ergmeter_static PROPERTIES OUTPUT_NAME ergmeter EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(ergmeter_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ergmeter_static INTERFACE ${system_libraries})
