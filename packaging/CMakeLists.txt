include(GNUInstallDirs)

# What `cmake --install` puts under its prefix.
set(doc_directory ${CMAKE_INSTALL_DATAROOTDIR}/doc/ramen-gateway)
install(TARGETS ramen-gateway)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION ${doc_directory})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${doc_directory} RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${doc_directory})
install(FILES ramen-gateway.toml ${PROJECT_SOURCE_DIR}/protocol/ramen.proto ${PROJECT_SOURCE_DIR}/protocol/transistor.proto
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/ramen-gateway)

# These have fixed places and need the account that postinst makes, so only the .deb has them.
install(FILES ramen-gateway.service DESTINATION /usr/lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(
  FILES ramen-gateway.toml
  DESTINATION /etc/ramen-gateway
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ
  COMPONENT service
  EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} ALL /
                                 ${PROJECT_BINARY_DIR} ${PROJECT_NAME} service /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "Ramen Gateway <maintainers@ramen-gateway.invalid>")
set(CPACK_PACKAGE_DESCRIPTION "Backends publish over HTTP. Each device receives over SSE, WebSocket or gRPC,
at least once, with priority, expiry and deduplication.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
