// SPDX-License-Identifier: Apache-2.0
//
// Attaches a program such as window.bpf.c. It stays attached until its pin is removed.
//
//   example_attach_window window.bpf.o /sys/fs/bpf/window
//   rm /sys/fs/bpf/window
#include <bpf/libbpf.h>
#include <err.h>

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "give OBJECT and PIN");
  struct bpf_object* object = bpf_object__open(argv[1]);
  if (!object || bpf_object__load(object) != 0) err(1, "cannot load %s", argv[1]);
  struct bpf_program* program = bpf_object__next_program(object, NULL);
  if (!program) errx(1, "%s has no program", argv[1]);
  struct bpf_link* link = bpf_program__attach(program);
  if (!link) err(1, "cannot attach it, which needs ualink_eth to be loaded");
  if (bpf_link__pin(link, argv[2]) != 0) err(1, "cannot pin it at %s", argv[2]);
  return 0;
}
