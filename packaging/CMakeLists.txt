include(CMakePackageConfigHelpers)
set(share ${CMAKE_INSTALL_DATADIR})

# The programs

install(TARGETS delegraph delegraph-cli delegraph-layout)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/ DESTINATION ${share}/delegraph)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${share}/doc/delegraph)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
        ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md DESTINATION ${share}/doc/delegraph)

foreach(program delegraph delegraph-cli)
    add_custom_command(
        OUTPUT ${program}.1.gz ${program}.bash
        COMMAND ${program} --man-page > ${program}.1
        COMMAND gzip -9nf ${program}.1
        COMMAND ${program} --bash-completion > ${program}.bash
        DEPENDS ${program})
    add_custom_target(${program}-usage ALL DEPENDS ${program}.1.gz)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.bash DESTINATION ${share}/bash-completion/completions
            RENAME ${program})
endforeach()

install(FILES delegraph.desktop DESTINATION ${share}/applications)
install(FILES file-types.xml DESTINATION ${share}/mime/packages RENAME delegraph.xml)
install(FILES org.delegraph.delegraph.metainfo.xml DESTINATION ${share}/metainfo)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/delegraph.svg DESTINATION ${share}/icons/hicolor/scalable/apps)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/delegraph.png DESTINATION ${share}/icons/hicolor/256x256/apps)

# The library

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Delegraph)
# The tarball leaves this component out.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Library)
install(TARGETS delegraph_library EXPORT Delegraph INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/engine/api/include/ TYPE INCLUDE)
install(EXPORT Delegraph NAMESPACE Delegraph:: FILE DelegraphConfig.cmake DESTINATION ${package})
write_basic_package_version_file(DelegraphConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/DelegraphConfigVersion.cmake DESTINATION ${package})

# The licences of the libraries that are compiled in. The other packages get theirs from tools/package.py.

foreach(name libcli11-dev libexpected-dev libflatbuffers-dev libfmt-dev libfp16-dev libgemmlowp-dev libhwy-dev
             nlohmann-json3-dev robin-map-dev)
    install(FILES /usr/share/doc/${name}/copyright DESTINATION ${share}/doc/delegraph/licences RENAME ${name}.txt OPTIONAL)
endforeach()

# The .deb

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME delegraph)
set(CPACK_PACKAGE_CONTACT "The Delegraph maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "graph inspector and compiler for PyTorch models on small NPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Opens a .pt2, compiles it for Neutron, Ethos-U, VGF or TOSA, says why an op
stayed on the CPU, exports the target's files and simulates them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What no program links, but the window needs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core, fonts-inter")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "shared-mime-info, hicolor-icon-theme")
set(CPACK_STRIP_FILES ON)
include(CPack)
