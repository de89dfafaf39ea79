/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Usage: message FROM_ID TO_ID
 *
 * One accelerator stores a message in another's window, and then raises a flag there. The two
 * halves are usually two programs, and the handle travels between them as text.
 */
#include <stdio.h>
#include <stdlib.h>
#include <ualink/ualink.h>

struct mailbox {
  uint64_t flag;
  char text[120];
};

static void check(const char* step, int result) {
  if (result == 0) return;
  fprintf(stderr, "message: %s: %s\n", step, ualink_strerror(result));
  exit(1);
}

static void send_message(uint32_t id, const char* handle_text) {
  static const char text[] = "hello from the other side of the switch";
  struct ualink_device* device;
  struct ualink_handle handle;
  struct ualink_import* peer;
  struct ualink_queue* queue;
  check("open the sender", ualink_device_open_id(id, &device));
  check("parse the handle", ualink_handle_parse(handle_text, &handle));
  check("import", ualink_import_open(device, handle, 0, &peer));
  check("make a queue", ualink_queue_create(device, 8, -1, &queue));

  /* The store has taken effect when the call returns, so the flag cannot overtake it. */
  check("store", ualink_store(queue, peer, offsetof(struct mailbox, text), text, sizeof(text)));
  check("raise the flag", ualink_atomic(queue, peer, offsetof(struct mailbox, flag), 8,
                                        UALINK_ATOMIC_ADD, 1, 0, NULL));

  ualink_queue_close(queue);
  ualink_import_close(peer);
  ualink_device_close(device);
}

int main(int argc, char** argv) {
  unsigned from, to;
  if (argc != 3 || sscanf(argv[1], "%u", &from) != 1 || sscanf(argv[2], "%u", &to) != 1) {
    fprintf(stderr, "usage: message FROM_ID TO_ID\n");
    return 2;
  }

  struct ualink_device* device;
  struct ualink_window* window;
  char handle_text[UALINK_HANDLE_TEXT_SIZE];
  check("open the receiver", ualink_device_open_id(to, &device));
  check("export", ualink_window_create(device, NULL, sizeof(struct mailbox),
                                       UALINK_RIGHT_WRITE | UALINK_RIGHT_ATOMIC, &window));
  ualink_handle_format(ualink_window_handle(window), handle_text);

  send_message(from, handle_text);

  const struct mailbox* mailbox = ualink_window_data(window);
  check("wait",
        ualink_window_wait(window, offsetof(struct mailbox, flag), 8, 0, UALINK_FOREVER, NULL));
  printf("accelerator %u got: %.*s\n", to, (int)sizeof(mailbox->text), mailbox->text);

  ualink_window_close(window);
  ualink_device_close(device);
  return 0;
}
