// SPDX-License-Identifier: Apache-2.0
//
// Gives each parser mutations of inputs that it accepts. tests/fuzz/parsers_test.sh makes the
// files.
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <random>

#include "common/base/text.h"
#include "tests/fuzz/target.h"

namespace ualink::fuzz {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestInput = 64 << 10;
constexpr size_t kLargestPool = 200;
constexpr unsigned kHangSeconds = 60;

constexpr std::string_view kTokens[] = {"0",
                                        "-1",
                                        "1023",
                                        "1024",
                                        "65536",
                                        "4294967296",
                                        "18446744073709551616",
                                        "1e308",
                                        "nan",
                                        "0x",
                                        "[",
                                        "]",
                                        "{",
                                        "}",
                                        "\"",
                                        "'",
                                        "\\",
                                        ",",
                                        ";",
                                        ":",
                                        ": ",
                                        "- ",
                                        "-",
                                        "--",
                                        "=",
                                        "/",
                                        "...",
                                        "*",
                                        "#",
                                        "&a ",
                                        "*a",
                                        "!!",
                                        "---\n",
                                        "|\n",
                                        "null",
                                        "\n",
                                        "\r",
                                        "\t",
                                        " ",
                                        "\0"sv,
                                        "\xef\xbb\xbf",
                                        "\xff\xfe",
                                        "\xc2\xa0",
                                        "\xff\xff\xff\xff\x0f",
                                        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"};

// What is being tried, in a form that a signal handler can print.
std::string attempt;

void ShowAttempt(int signal) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, attempt.data(), attempt.size());
  std::signal(signal, SIG_DFL);
  raise(signal);
}

class Mutator {
 public:
  explicit Mutator(uint64_t seed) : random_(seed) {}

  size_t Below(size_t bound) { return random_() % bound; }

  // The pool starts with the seeds. Half the inputs come from those, which have all the structure.
  std::string Next(const std::vector<std::string>& pool, size_t seeds) {
    std::string text = pool[Below(Below(2) == 0 ? seeds : pool.size())];
    do {
      Mutate(text, pool[Below(pool.size())]);
    } while (Below(2) == 0);
    return text.substr(0, kLongestInput);
  }

 private:
  void Mutate(std::string& text, const std::string& other) {
    const size_t at = Below(text.size() + 1);
    const size_t length = 1 + Below(Below(4) == 0 ? 64 : 4);
    switch (Below(8)) {
      case 0:
      case 1:
        text.replace(at, 1, 1, static_cast<char>(Below(256)));
        break;
      case 2:
        if (at < text.size()) text[at] = static_cast<char>(text[at] ^ (1 << Below(8)));
        break;
      case 3:
        text.erase(at, Below(8) == 0 ? text.npos : length);
        break;
      case 4:
      case 5:
        text.replace(at, Below(3), kTokens[Below(std::size(kTokens))]);
        break;
      case 6:
        text.insert(at, other.substr(Below(other.size() + 1), length));
        break;
      default:
        const std::string piece = text.substr(at, length);
        for (size_t count = size_t{1} << Below(9); count > 0; --count) text.insert(at, piece);
    }
  }

  std::mt19937_64 random_;
};

bool Try(const Target& target, const std::string& input, uint64_t seed) {
  attempt = fmt::format("{}, with seed {}, on: {}\n", target.name, seed, Printable(input));
  alarm(kHangSeconds);
  return target.run(input);
}

void Fuzz(const Target& target, uint64_t seed, size_t rounds) {
  for (const std::string& input : target.seeds)
    Expect(Try(target, input, seed), "a seed is refused");
  std::vector<std::string> pool = target.seeds;
  Mutator mutator(seed);
  size_t accepted = 0;
  for (size_t round = 0; round < rounds; ++round) {
    std::string input = mutator.Next(pool, target.seeds.size());
    if (!Try(target, input, seed)) continue;
    ++accepted;
    // What is accepted is mutated further, and so the inputs stray ever farther from the seeds.
    const size_t place = target.seeds.size() + mutator.Below(kLargestPool);
    (place < pool.size() ? pool[place] : pool.emplace_back()) = std::move(input);
  }
  fmt::print("{}: {} of {} accepted\n", target.name, accepted, rounds);
  Expect(accepted > 0 && accepted < rounds, "the mutations reach only one outcome");
}

}  // namespace

std::string Sample(const std::string& name) {
  std::ifstream file(name, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace ualink::fuzz

int main(int argc, char** argv) try {
  using namespace ualink::fuzz;
  Expect(argc == 3, "usage: ualfuzz SEED ROUNDS");
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGSEGV})
    std::signal(signal, ShowAttempt);
  for (const std::vector<Target>& targets : {TextTargets(), MessageTargets()}) {
    for (const Target& target : targets) Fuzz(target, std::stoull(argv[1]), std::stoull(argv[2]));
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "ualfuzz: {}\n{}", failure.what(), ualink::fuzz::attempt);
  return 1;
}
