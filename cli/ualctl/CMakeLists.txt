# SPDX-License-Identifier: Apache-2.0
# Arguments, files and output: everything that needs neither gRPC nor the API's messages.
ual_library(ualctl_core
  SOURCES arguments.cc cells.cc files.cc layout_file.cc printer.cc table.cc vpod_spec.cc
  DEPS ual_common ual_host_list ual_id_list ual_yaml nlohmann_json::nlohmann_json)

# Objects, not an archive: nothing refers to a family of commands, so the linker would drop it.
add_library(ualctl_commands OBJECT
  apply_command.cc change.cc client.cc command.cc command_line.cc command_tree.cc dial.cc
  introspection.cc manager_commands.cc messages.cc object_commands.cc objects.cc part_commands.cc
  recovery_commands.cc search.cc status_command.cc vpod_calls.cc vpod_commands.cc watch_command.cc)
target_link_libraries(ualctl_commands
  PUBLIC ualctl_core proto_fabric ual_channel ual_manager_list CLI11::CLI11)
# Commands wait for the manager, and gain little from the optimiser. Every record of a long list
# passes through messages.cc.
target_compile_options(ualctl_commands PRIVATE -O0)
set_source_files_properties(messages.cc PROPERTIES COMPILE_OPTIONS -O2)

# Each folder adds its own sources and libraries to ualctl_commands.
file(GLOB families CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(family ${families})
  get_filename_component(folder ${family} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

ual_program(ualctl SOURCES main.cc DEPS ualctl_commands)

ual_test(ualctl_test
  SOURCES ualctl_test.cc ${PROJECT_SOURCE_DIR}/daemon/fabric/id_list_test.cc
  DEPS ualctl_commands)
get_target_property(sources ualctl_commands SOURCES)
set_target_properties(ualctl_commands PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(folder x${folder} NAME)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
