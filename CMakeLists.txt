cmake_minimum_required(VERSION 3.20)

file(STRINGS include/ergmeter.h version_line REGEX "define ERG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(ergmeter VERSION ${version} LANGUAGES C)

option(ERGMETER_LIBRARY_ONLY "Build only the library, which needs nothing but a C compiler" OFF)
option(ERGMETER_TESTS "Build the tests" OFF)
option(ERGMETER_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 $<$<BOOL:${ERGMETER_WERROR}>:-Werror>)
find_package(Threads REQUIRED)

# The library's code, with its internals still reachable: the command and the unit tests link this.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/report/record/")
add_library(ergmeter_objects OBJECT ${library_sources})
set_target_properties(ergmeter_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(ergmeter_objects PRIVATE -fno-lto -fno-plt)
target_compile_definitions(ergmeter_objects PUBLIC _GNU_SOURCE)
target_include_directories(ergmeter_objects PUBLIC include src)
target_link_libraries(ergmeter_objects PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

add_library(ergmeter SHARED $<TARGET_OBJECTS:ergmeter_objects>)
set_target_properties(ergmeter PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(ergmeter INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ergmeter PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
# nodelete: threads that are inside a region keep pointers into the library after a dlclose.
target_link_options(ergmeter PRIVATE -Wl,-z,nodelete -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/ergmeter.map)

if(NOT ERGMETER_LIBRARY_ONLY)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
  file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c src/report/record/*.c)
  add_executable(ergmeter_command ${command_sources})
  set_target_properties(ergmeter_command PROPERTIES OUTPUT_NAME ergmeter)
  target_include_directories(ergmeter_command PRIVATE cli)
  target_link_libraries(ergmeter_command PRIVATE ergmeter_objects PkgConfig::jansson)
endif()
