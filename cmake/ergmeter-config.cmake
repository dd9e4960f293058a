include("${CMAKE_CURRENT_LIST_DIR}/ergmeter-targets.cmake")
