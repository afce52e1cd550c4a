# What `cmake --install` and CPack deliver, as three components:
#   library  the core, for find_package(ecsm)
#   server   ecsmd and ecsm-admin, with every shared library but glibc, so that they run anywhere
#   pkcs11   the module, and the file that tells p11-kit about it

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ecsm)

set_target_properties(ecsm_core PROPERTIES EXPORT_NAME core)
install(TARGETS ecsm_core EXPORT ecsm COMPONENT library)
install(DIRECTORY core/include/ TYPE INCLUDE COMPONENT library)
install(EXPORT ecsm NAMESPACE ecsm:: FILE ecsmTargets.cmake DESTINATION ${package_dir}
        COMPONENT library)
write_basic_package_version_file(ecsmConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ecsmConfig.cmake ${PROJECT_BINARY_DIR}/ecsmConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT library)

if(NOT ECSM_BUILD_SERVER)
  return()
endif()

set(programs ecsmd ecsm-admin)
set(bundle_dir ${CMAKE_INSTALL_LIBDIR}/ecsm)
# RPATH, unlike RUNPATH, also serves the libraries' own dependencies. It is final from the link on,
# with the build's libraries after the bundle. Otherwise CMake reserves room for it with empty
# entries, which make the loader search the working directory and CMake find no library to bundle.
foreach(program IN LISTS programs)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/../${bundle_dir}
                        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endforeach()
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET bundle COMPONENT server)
if(POLICY CMP0207)  # Normalizes the libraries' paths. The install script sets no policies itself.
  install(CODE "cmake_policy(SET CMP0207 NEW)" COMPONENT server)
endif()
install(RUNTIME_DEPENDENCY_SET bundle DESTINATION ${bundle_dir} COMPONENT server
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(anl|c|dl|m|pthread|resolv|rt|util)\\.so")

install(TARGETS ecsm-pkcs11 DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT pkcs11)
# p11-kit needs the module's whole path, which is known only when installing. An archive may be
# unpacked anywhere, so its file names the usual place.
string(CONFIGURE [[
  set(root "${CMAKE_INSTALL_PREFIX}")
  if(root MATCHES "/_CPack_Packages/")
    set(root /usr/local)
  endif()
  cmake_path(APPEND root "@CMAKE_INSTALL_LIBDIR@" libecsm-pkcs11.so OUTPUT_VARIABLE module)
  cmake_path(ABSOLUTE_PATH module NORMALIZE)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX "@CMAKE_INSTALL_DATADIR@" OUTPUT_VARIABLE data)
  configure_file("@PROJECT_SOURCE_DIR@/clients/pkcs11/ecsm.module.in"
                 "$ENV{DESTDIR}${data}/p11-kit/modules/ecsm.module")
]] write_module_file @ONLY)
install(CODE "${write_module_file}" COMPONENT pkcs11)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ecsm-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ecsm server /
                                 ${PROJECT_BINARY_DIR} ecsm pkcs11 /)
include(CPack)
