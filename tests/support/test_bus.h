// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "daemon/node/agent/bus_handles.h"
#include "tests/support/test_file.h"

namespace ualink {

// For tests: a dbus-daemon of our own with the packaged policy, and one connection to it, which
// plays logind and notes the agent's signals.
class TestBus {
 public:
  static std::string Address() { return fmt::format("unix:abstract=ualink-test-{}", getpid()); }

  TestBus() : configuration_(Configuration()) {
    const absl::StatusOr<pid_t> pid =
        Spawn({"dbus-daemon", "--nofork", "--nosyslog", "--config-file=" + configuration_.path()});
    EXPECT_TRUE(pid.ok()) << pid.status();
    daemon_ = pid.value_or(0);
    while (daemon_ != 0 && !Connect()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    sd_bus_add_object(bus_.get(), nullptr, kLogindPath, OnCall, this);
    sd_bus_add_match(bus_.get(), nullptr, "type='signal',path_namespace='/org/ualink'", OnSignal,
                     this);
  }
  ~TestBus() {
    if (daemon_ == 0) return;
    kill(daemon_, SIGKILL);
    waitpid(daemon_, nullptr, 0);
  }

  void Process() {
    while (sd_bus_process(bus_.get(), nullptr) > 0) {
    }
  }

  // What busctl prints, errors included.
  static std::string Busctl(const std::string& arguments) {
    FILE* output =
        popen(fmt::format("busctl --address={} {} 2>&1", Address(), arguments).c_str(), "r");
    std::string text(1 << 16, '\0');
    text.resize(fread(text.data(), 1, text.size(), output));
    pclose(output);
    return text;
  }

  void BecomeLogind() {
    ASSERT_GE(sd_bus_request_name(bus_.get(), "org.freedesktop.login1", 0), 0);
  }
  void PrepareForShutdown(bool start, const char* destination = nullptr) {
    sd_bus_message* signal = nullptr;
    sd_bus_message_new_signal(bus_.get(), &signal, kLogindPath, "org.freedesktop.login1.Manager",
                              "PrepareForShutdown");
    if (destination != nullptr) sd_bus_message_set_destination(signal, destination);
    sd_bus_message_append(signal, "b", int{start});
    ASSERT_GE(sd_bus_message_send(signal), 0);
    sd_bus_message_unref(signal);
    sd_bus_flush(bus_.get());
  }
  bool IsLocked() const {
    pollfd hung_up = {.fd = lock_.get()};
    return lock_.valid() && poll(&hung_up, 1, 0) == 0;
  }

  std::vector<std::string> signals;  // "MEMBER PATH"

 private:
  static constexpr char kLogindPath[] = "/org/freedesktop/login1";

  // As on a system bus, a name or a call needs a rule.
  static std::string Configuration() {
    return fmt::format(
        R"(<busconfig><listen>{}</listen><policy context="default">
             <allow user="*"/><allow receive_sender="*"/><allow send_type="signal"/>
             <allow send_type="method_return"/><allow send_type="error"/>
             <allow send_destination="org.freedesktop.DBus"/>
             <allow send_destination="org.freedesktop.login1"/><allow own="{}"/>
           </policy><include>{}</include></busconfig>)",
        Address(), getuid() == 0 ? "org.freedesktop.login1" : "*",
        std::filesystem::absolute("packaging/systemd/org.ualink.Node1.conf").string());
  }

  bool Connect() {
    sd_bus* bus = nullptr;
    sd_bus_new(&bus);
    bus_.reset(bus);
    sd_bus_set_address(bus, Address().c_str());
    sd_bus_set_bus_client(bus, 1);
    return sd_bus_start(bus) >= 0;
  }

  // A lock is a pipe, and is held while its writing end is open.
  static int OnCall(sd_bus_message* call, void* self, sd_bus_error* /*error*/) {
    const char* what = "";
    const char* mode = "";
    sd_bus_message_read(call, "ssss", &what, nullptr, nullptr, &mode);
    EXPECT_EQ(fmt::format("{} {} {}", sd_bus_message_get_member(call), what, mode),
              "Inhibit shutdown delay");
    int ends[2];
    EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
    static_cast<TestBus*>(self)->lock_ = UniqueFd(ends[0]);
    return sd_bus_reply_method_return(call, "h", UniqueFd(ends[1]).get());
  }

  static int OnSignal(sd_bus_message* signal, void* self, sd_bus_error* /*error*/) {
    static_cast<TestBus*>(self)->signals.push_back(
        fmt::format("{} {}", sd_bus_message_get_member(signal), sd_bus_message_get_path(signal)));
    return 0;
  }

  const TestFile configuration_;
  pid_t daemon_ = 0;
  BusConnection bus_;
  UniqueFd lock_;
};

}  // namespace ualink
