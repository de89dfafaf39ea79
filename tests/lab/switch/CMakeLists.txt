# SPDX-License-Identifier: Apache-2.0
ual_program(ualgnmi SOURCES ualgnmi.cc DEPS ual_base ual_gnmi grpc_gnmi LIGHT)
ual_program(ualframe SOURCES ualframe.cc DEPS ual_base ual_gnmi LIGHT)
