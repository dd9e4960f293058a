# Compiles data/*.metrics into the library. With -P, this same file writes the C source.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*.metrics)
  set(tables_source ${PROJECT_BINARY_DIR}/built_in_tables.c)
  # The list is a file, so that the removal of a table is noticed too.
  file(CONFIGURE OUTPUT built_in_tables.txt CONTENT "@tables@" @ONLY)
  add_custom_command(OUTPUT ${tables_source}
    COMMAND ${CMAKE_COMMAND} -Dlist=${PROJECT_BINARY_DIR}/built_in_tables.txt -Doutput=${tables_source}
            -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${tables} ${PROJECT_BINARY_DIR}/built_in_tables.txt ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Embedding the tables of metrics"
    VERBATIM)
  return()
endif()

file(READ ${list} tables)
string(STRIP "${tables}" tables)
set(source "#include \"metrics/file.h\"\n\nconst struct built_in_table built_in_tables[] = {\n")
foreach(table IN LISTS tables)
  get_filename_component(name "${table}" NAME_WLE)
  file(SIZE "${table}" size)
  file(READ "${table}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND source "    {\"${name}\", \"${bytes}\", ${size}},\n")
endforeach()
file(WRITE ${output} "${source}    {0}};\n")
