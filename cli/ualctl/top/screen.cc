// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/screen.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "common/base/process.h"

namespace ualink::ctl {
namespace {

using Key = Screen::Key;

// An arrow is ESC [ or ESC O, and then A to D.
std::vector<Key> ParseKeys(std::string_view typed) {
  constexpr std::array kMoves = {Key::kUp, Key::kDown, Key::kRight, Key::kLeft};
  std::vector<Key> keys;
  for (size_t i = 0; i < typed.size(); ++i) {
    const char key = typed[i];
    const bool escaped = i >= 2 && typed[i - 2] == '\x1b';
    const size_t move = std::string_view(escaped ? "ABCD" : "kjlh").find(key);
    if (move != std::string_view::npos) keys.push_back(kMoves[move]);
    if (!escaped && (key == 'q' || key == 'Q')) keys.push_back(Key::kQuit);
    if (!escaped && (key == 'z' || key == 'Z')) keys.push_back(Key::kZoom);
  }
  return keys;
}

// Lets a blocked signal have its usual effect.
void Deliver(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

}  // namespace

Screen::Screen() {
  signals_ = RedirectSignals(
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH});
  if (termios settings{}; tcgetattr(STDIN_FILENO, &settings) == 0) saved_ = settings;
  Enter();
}

void Screen::Enter() {
  if (saved_) {
    termios settings = *saved_;
    settings.c_lflag &= ~(ICANON | ECHO);
    settings.c_cc[VMIN] = 1;
    settings.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
  // The alternate screen, without a cursor.
  std::cout << "\x1b[?1049h\x1b[?25l" << std::flush;
  shown_.clear();
}

void Screen::Leave() {
  std::cout << "\x1b[?25h\x1b[?1049l" << std::flush;
  if (saved_) tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
}

Screen::Size Screen::size() {
  winsize window{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  // A serial console does not know its size.
  return window.ws_col > 0 && window.ws_row > 0 ? Size{window.ws_col, window.ws_row} : Size{80, 24};
}

void Screen::Show(const std::vector<std::string>& lines) {
  std::string changes = shown_.size() == lines.size() ? "" : "\x1b[2J";
  if (!changes.empty()) shown_.assign(lines.size(), "");
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] != shown_[i]) changes += fmt::format("\x1b[{}H\x1b[K{}", i + 1, lines[i]);
  }
  shown_ = lines;
  std::cout << changes << std::flush;
}

void Screen::TakeSignal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  const auto signal = static_cast<int>(info.ssi_signo);
  if (signal != SIGWINCH && signal != SIGCONT) {
    Leave();
    Deliver(signal);
  }
  shown_.clear();
  if (signal != SIGWINCH) Enter();
}

std::vector<Key> Screen::Wait(int also, std::chrono::milliseconds timeout) {
  std::array<pollfd, 3> sources = {
      {{signals_.get(), POLLIN}, {saved_ ? STDIN_FILENO : -1, POLLIN}, {also, POLLIN}}};
  poll(sources.data(), sources.size(), static_cast<int>(timeout.count()));
  if (sources[0].revents != 0) {
    TakeSignal();
    return {};
  }
  if (sources[1].revents == 0) return {};
  std::array<char, 256> typed;
  const ssize_t size = read(STDIN_FILENO, typed.data(), typed.size());
  if (size <= 0) return {Key::kQuit};  // the terminal is gone
  return ParseKeys({typed.data(), static_cast<size_t>(size)});
}

}  // namespace ualink::ctl
