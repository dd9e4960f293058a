# ergmeter_add_layer(NAME DESCRIPTION)
#
# Builds compat/NAME/*.c, which see only the public headers, as ergmeter::NAME and pkg-config's ergmeter-NAME. The
# headers in compat/NAME/include get a folder of their own, so that only programs that ask for them find them.
# A layer is an archive: a program takes just the parts that it uses, and needs no further library at run time.
function(ergmeter_add_layer name description)
  set(target ergmeter_${name})
  set(folder ${PROJECT_SOURCE_DIR}/compat/${name})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${target} STATIC ${sources})
  add_library(ergmeter::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ergmeter-${name} EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -fno-lto)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}/include>)
  target_link_libraries(${target} PUBLIC ergmeter -lm -pthread)
  set(compat_layers ${compat_layers} ${name} PARENT_SCOPE)

  install(TARGETS ${target} EXPORT ergmeter INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ergmeter-${name})
  install(DIRECTORY ${folder}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ergmeter-${name})
  configure_file(cmake/ergmeter-layer.pc.in ergmeter-${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/ergmeter-${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(compat_layers "")
ergmeter_add_layer(csapp "The CS:APP cycle timers, over ergmeter")
ergmeter_add_layer(papi "PAPI's counter calls, on ergmeter")
