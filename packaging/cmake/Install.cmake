# SPDX-License-Identifier: Apache-2.0
# Every destination is relative, and `cmake --install --prefix` may choose the prefix late.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs ualctl ualdra ualfmd ualnoded ualperf ualswitchd)
set(staging ${PROJECT_BINARY_DIR}/install)
set(shared ${CMAKE_INSTALL_DATADIR}/ualink)

# Installs a unit or a pkg-config file that was written for /usr, for the prefix that is in force.
function(install_with_prefix file destination)
  get_filename_component(name ${file} NAME)
  install(CODE "
    file(READ \"${file}\" text)
    string(REGEX REPLACE \"(prefix|Exec[A-Za-z]+)=/usr\" \"\\\\1=\${CMAKE_INSTALL_PREFIX}\" text \"\${text}\")
    file(WRITE \"${staging}/prefixed/${name}\" \"\${text}\")")
  install(FILES ${staging}/prefixed/${name} DESTINATION ${destination})
endfunction()

file(RELATIVE_PATH to_libraries /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
install(TARGETS ${programs})
install(PROGRAMS packaging/systemd/ualink-reload TYPE BIN)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ualink)
install(TARGETS ualink EXPORT ualink INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY lib/include/ kernel/include/uapi/ TYPE INCLUDE)
install(EXPORT ualink NAMESPACE ualink:: FILE ualink-targets.cmake DESTINATION ${package})
write_basic_package_version_file(${staging}/ualink-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES lib/ualink-config.cmake ${staging}/ualink-config-version.cmake DESTINATION ${package})
configure_file(lib/ualink.pc.in ${staging}/ualink.pc @ONLY)
install_with_prefix(${staging}/ualink.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS ualink-fi DESTINATION ${CMAKE_INSTALL_LIBDIR}/libfabric)

set(dkms src/ualink-${PROJECT_VERSION})
install(FILES dkms.conf VERSION DESTINATION ${dkms})
install(DIRECTORY kernel DESTINATION ${dkms}
  FILES_MATCHING PATTERN Kbuild PATTERN *.[ch] PATTERN *_test.[ch] EXCLUDE PATTERN *.mod.c EXCLUDE)
install(FILES udev/60-ualink.rules DESTINATION lib/udev/rules.d)
install(FILES udev/modules-load.conf DESTINATION lib/modules-load.d RENAME ualink.conf)

set(configurations)
foreach(daemon ualfmd ualnoded ualswitchd)
  install_with_prefix(${PROJECT_SOURCE_DIR}/packaging/systemd/${daemon}.service lib/systemd/system)
  list(APPEND configurations ${PROJECT_SOURCE_DIR}/packaging/systemd/${daemon}.yaml)
endforeach()
install(FILES packaging/systemd/ualink.catalog DESTINATION lib/systemd/catalog)
install(FILES packaging/systemd/ualink.sysusers DESTINATION lib/sysusers.d RENAME ualink.conf)
install(FILES packaging/systemd/org.ualink.Node1.conf
  DESTINATION ${CMAKE_INSTALL_DATADIR}/dbus-1/system.d)
# What belongs in /etc is installed as a pattern, so that no edit is overwritten or uninstalled.
install(FILES ${configurations} DESTINATION ${shared}/etc/ualink)
foreach(role node switch)
  install(FILES packaging/systemd/lldpd.conf DESTINATION ${shared}/etc/lldpd.d
    RENAME ualink-${role}.conf)
endforeach()

install(DIRECTORY integrations/monitoring integrations/slurm racks DESTINATION ${shared}
  USE_SOURCE_PERMISSIONS)
install(DIRECTORY integrations/kubernetes/chart DESTINATION ${shared}/kubernetes)
install(FILES integrations/kubernetes/example-job.yaml DESTINATION ${shared}/kubernetes)
install(DIRECTORY proto DESTINATION ${shared} FILES_MATCHING PATTERN *.proto)
install(FILES common/net/gnmi/ualink-switch.yang integrations/wireshark/ualink.lua DESTINATION ${shared})
install(FILES README.md TYPE DOC)
install(DIRECTORY Documentation examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
# The manual links to these. They are copies, since the originals go into other Debian packages.
install(DIRECTORY proto TYPE DOC FILES_MATCHING PATTERN *.proto)
install(DIRECTORY kernel/include DESTINATION ${CMAKE_INSTALL_DOCDIR}/kernel)
install(DIRECTORY lib/include DESTINATION ${CMAKE_INSTALL_DOCDIR}/lib)
install(FILES lib/libualink.map DESTINATION ${CMAKE_INSTALL_DOCDIR}/lib)
install(FILES common/net/gnmi/ualink-switch.yang DESTINATION ${CMAKE_INSTALL_DOCDIR}/common/net/gnmi)
install(FILES packaging/completion/ualctl.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ualctl)
install(FILES packaging/completion/ualctl.zsh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _ualctl)

list(TRANSFORM programs PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ OUTPUT_VARIABLE documented)
list(APPEND documented ${PROJECT_SOURCE_DIR}/packaging/systemd/ualink-reload ${configurations})
add_custom_command(OUTPUT ${staging}/man/man1/ualctl.1
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/man/generate.py ${staging}/man ${PROJECT_VERSION} ${documented}
  DEPENDS packaging/man/generate.py ${documented} ${programs})
install(DIRECTORY ${staging}/man/ TYPE MAN)

# All that is installed, and so no test and no lab.
add_custom_target(product ALL DEPENDS ${staging}/man/man1/ualctl.1)
add_dependencies(product ualink-fi)
