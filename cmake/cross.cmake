# What the toolchains for other systems share. scripts/cross.sh installs each in a folder of .deps.
cmake_path(SET cross_tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.deps/${cross_system})
set(CMAKE_C_COMPILER ${cross_tools}/bin/${cross_triple}-gcc)
set(CMAKE_CXX_COMPILER ${cross_tools}/bin/${cross_triple}-g++)

set(CMAKE_FIND_ROOT_PATH ${cross_tools}/libraries ${cross_tools})
set(CMAKE_PREFIX_PATH /)
# That prefix would find the system's Ninja, which discards the log of the one that builds the wheel.
set(CMAKE_MAKE_PROGRAM $ENV{CONDA_PREFIX}/bin/ninja CACHE FILEPATH "The build tool")
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
