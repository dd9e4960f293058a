# What the command preloads into programs. It finds it beside itself, or by its installed place.
add_library(ergmeter_lock_memory MODULE preload/lock_memory.c)
set_target_properties(ergmeter_lock_memory PROPERTIES PREFIX "" OUTPUT_NAME ergmeter-lock-memory)
target_compile_definitions(ergmeter_lock_memory PRIVATE _GNU_SOURCE)
target_compile_options(ergmeter_lock_memory PRIVATE -fno-sanitize=all)
target_link_options(ergmeter_lock_memory PRIVATE -fno-sanitize=all -pthread)
add_dependencies(ergmeter_command ergmeter_lock_memory)

install(TARGETS ergmeter_lock_memory DESTINATION ${CMAKE_INSTALL_LIBDIR}/ergmeter)
file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ergmeter)
set_source_files_properties(src/control/launch/preloads.c PROPERTIES
  COMPILE_DEFINITIONS PRELOAD_FOLDER="${preload_folder}")
