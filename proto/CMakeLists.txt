# SPDX-License-Identifier: Apache-2.0
# NAME.proto gives proto_NAME (its messages) and, if it has a service, grpc_NAME (the stubs), so
# that code which only handles messages does not pay for gRPC's headers.

set(root ${CMAKE_CURRENT_SOURCE_DIR})
set(generated ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB_RECURSE protos RELATIVE ${root} CONFIGURE_DEPENDS *.proto)
add_custom_target(generated_sources)

function(generated_library name source)
  add_library(${name} STATIC ${source})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE -w $<$<NOT:$<CONFIG:Sanitize>>:-O1> -g0)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I${root} --cpp_out=${generated} --grpc_out=${generated}
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${proto}
    DEPENDS ${proto})
  add_custom_target(generate_${name} DEPENDS ${stem}.pb.h)
  add_dependencies(generated_sources generate_${name})

  file(STRINGS ${proto} imports REGEX "^import \"")
  list(FILTER imports EXCLUDE REGEX "google/protobuf")
  list(TRANSFORM imports REPLACE "^.*[\"/]([a-z0-9_]+)\\.proto.*$" "proto_\\1")
  generated_library(proto_${name} ${stem}.pb.cc protobuf::libprotobuf ${imports})
  add_dependencies(proto_${name} generate_${name})

  file(STRINGS ${proto} services REGEX "^service ")
  if(services)
    generated_library(grpc_${name} ${stem}.grpc.pb.cc proto_${name} PkgConfig::grpc)
  endif()
endforeach()
