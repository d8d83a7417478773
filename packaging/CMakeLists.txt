# What is installed, and the archives that CPack makes of it.
include(GNUInstallDirs)

add_custom_target(manual ALL
  COMMAND gpudiag --man > ${CMAKE_CURRENT_BINARY_DIR}/gpudiag.1
  BYPRODUCTS gpudiag.1 COMMENT "Writing the man page")

install(TARGETS gpudiag)
if(TARGET gpudiag_agent)
  install(TARGETS gpudiag_agent DESTINATION lib/gpudiag)
endif()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpudiag.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash RENAME gpudiag
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY ../scripts/slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/gpudiag USE_SOURCE_PERMISSIONS)
install(FILES ../LICENSE ../README.md NOTICES.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

if(NOT GPUDIAG_PORTABLE)
  set_target_properties(gpudiag PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()

# conda's compiler writes its own folder into every program.
install(CODE [[file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/gpudiag")]])
install(CODE [[file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/gpudiag/libgpudiag-agent.so")]])

# conda-forge has libzip only as a shared library. The program loads it from here when it reads an
# archive, and each of these looks for the others in its own folder.
foreach(name libzip.so.5 libz.so.1 libbz2.so.1.0 libcrypto.so.3)
  file(REAL_PATH $ENV{CONDA_PREFIX}/lib/${name} library)
  install(FILES ${library} RENAME ${name} DESTINATION lib/gpudiag)
endforeach()

# The licences of what is linked in or shipped, as they came with the very versions.
foreach(package bzip2 cli11 fmt libzip libzlib nanoflann nlohmann_json
    openblas openssl rapidjson)
  file(GLOB record_file $ENV{CONDA_PREFIX}/conda-meta/${package}-[0-9]*.json)
  file(READ "${record_file}" record)
  string(JSON folder GET "${record}" extracted_package_dir)
  install(DIRECTORY ${folder}/info/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences/${package})
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME gpudiag-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The gpudiag project")
set(CPACK_PACKAGE_DESCRIPTION "Runs real CUDA work, compares it with the CPU, and names the cause of a difference.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.17)")
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
include(CPack)
