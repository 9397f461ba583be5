/* Sends documents into a flow over AMQP 1.0, and checks every byte that comes out.
 *
 *   flow-load SECONDS WINDOW SENDER  INPUT OUTPUT RECEIVER  [INPUT OUTPUT RECEIVER]...
 *
 * Ends are user:password@host:port/ADDRESS. Message n is the INPUT of lane n modulo the lanes, and must reach that
 * lane's RECEIVER as its OUTPUT, in order. In both, a run of # stands for the last digits of n. At most WINDOW messages
 * are sent and not yet received. Prints one JSON line, or exits 1.
 */
#include <proton/connection.h>
#include <proton/delivery.h>
#include <proton/link.h>
#include <proton/proactor.h>
#include <proton/sasl.h>
#include <proton/session.h>
#include <proton/transport.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { LANES_MAX = 4, BYTES_MAX = 1 << 17, STAMPS_MAX = 64, WINDOW_MAX = 1 << 16, CREDIT = 1000, PATIENCE_SECONDS = 60 };
/* A durable header. A data section follows it. */
static const char HEADER[] = "\x00\x53\x70\xc0\x02\x01\x41", DATA[] = "\x00\x53\x75\xb0";

typedef struct { char bytes[BYTES_MAX]; size_t size, stamps, at[STAMPS_MAX]; } template_t;
typedef struct { char user[128], password[128], host[128], address[256]; pn_connection_t *connection; pn_link_t *link; } end_t;
typedef struct { end_t end; template_t input, output; unsigned long next; } lane_t;

static end_t sender;
static lane_t lanes[LANES_MAX];
static unsigned long lane_count, attached, closed, sent, received, window;
static double seconds, started, progress, slowest, sent_at[WINDOW_MAX];
static bool is_closing;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void fail(const char *cause) {
  fprintf(stderr, "%s, with %lu sent and %lu received\n", cause, sent, received);
  exit(1);
}

static void prepare(template_t *template, const char *header, size_t header_size, const char *body) {
  size_t size = strlen(body), at = header_size + 8;
  if (at + size > BYTES_MAX) fail("a body is too long");
  memcpy(template->bytes, header, header_size);
  memcpy(template->bytes + header_size, DATA, 4);
  for (int byte = 0; byte < 4; byte++) template->bytes[at - 1 - byte] = size >> 8 * byte;
  memcpy(template->bytes + at, body, size);
  template->size = at + size;
  for (size_t index = size; index-- > 0 && template->stamps < STAMPS_MAX;) {
    if (body[index] == '#') template->at[template->stamps++] = at + index;
  }
}

static void stamp(template_t *template, unsigned long number) {
  for (unsigned long index = 0, rest = number; index < template->stamps; index++, rest /= 10) {
    if (index > 0 && template->at[index] + 1 != template->at[index - 1]) rest = number;
    template->bytes[template->at[index]] = '0' + rest % 10;
  }
}

static void dial(pn_proactor_t *proactor, end_t *end, const char *text) {
  if (sscanf(text, "%127[^:]:%127[^@]@%127[^/]/%255s", end->user, end->password, end->host, end->address) != 4) fail("bad end");
  char container[64];
  snprintf(container, sizeof container, "flow-load-%d-%p", getpid(), (void *)end);
  pn_connection_t *connection = end->connection = pn_connection();
  pn_connection_set_context(connection, end);
  pn_connection_set_container(connection, container);
  pn_connection_set_user(connection, end->user);
  pn_connection_set_password(connection, end->password);
  pn_connection_open(connection);
  pn_session_t *session = pn_session(connection);
  pn_session_open(session);
  end->link = end == &sender ? pn_sender(session, "in") : pn_receiver(session, "out");
  pn_terminus_set_address(end == &sender ? pn_link_target(end->link) : pn_link_source(end->link), end->address);
  pn_link_open(end->link);
  if (end != &sender) pn_link_flow(end->link, CREDIT);
  pn_transport_t *transport = pn_transport();
  pn_sasl_allowed_mechs(pn_sasl(transport), "PLAIN");
  pn_sasl_set_allow_insecure_mechs(pn_sasl(transport), true);
  pn_proactor_connect2(proactor, connection, transport, end->host);
}

static void send_more(void) {
  if (attached <= lane_count || is_closing) return;
  double time = now();
  if (!started) started = time;
  for (; time - started < seconds && sent - received < window && pn_link_credit(sender.link) > 0; sent++) {
    template_t *input = &lanes[sent % lane_count].input;
    stamp(input, sent);
    pn_delivery(sender.link, pn_dtag((char *)&sent, sizeof sent));
    pn_link_send(sender.link, input->bytes, input->size);
    pn_link_advance(sender.link);
    sent_at[sent % WINDOW_MAX] = time;
  }
  if (time - started < seconds || received < sent) return;
  is_closing = true;
  pn_connection_close(sender.connection);
  for (unsigned long lane = 0; lane < lane_count; lane++) pn_connection_wake(lanes[lane].end.connection);
}

static void receive(lane_t *lane, pn_delivery_t *delivery) {
  static char message[2 * BYTES_MAX];
  if (!pn_delivery_readable(delivery) || pn_delivery_partial(delivery)) return;
  ssize_t size = pn_link_recv(lane->end.link, message, sizeof message), wanted = lane->output.size;
  stamp(&lane->output, lane->next);
  if (size < wanted || memcmp(message + size - wanted, lane->output.bytes, wanted)) {
    if (size > 0) fwrite(message, 1, size, stderr);
    fail("\nthis is not the output that was due");
  }
  progress = now();
  if (progress - sent_at[lane->next % WINDOW_MAX] > slowest) slowest = progress - sent_at[lane->next % WINDOW_MAX];
  lane->next += lane_count, received++;
  pn_link_advance(lane->end.link);
  pn_delivery_update(delivery, PN_ACCEPTED);
  pn_delivery_settle(delivery);
  int credit = pn_link_credit(lane->end.link);
  if (credit < CREDIT / 2) pn_link_flow(lane->end.link, CREDIT - credit);
}

static void handle(pn_proactor_t *proactor, pn_event_t *event) {
  end_t *end = pn_event_connection(event) ? pn_connection_get_context(pn_event_connection(event)) : NULL;
  pn_delivery_t *delivery = pn_event_delivery(event);
  switch (pn_event_type(event)) {
  case PN_LINK_REMOTE_OPEN:
    attached++;
    break;
  case PN_DELIVERY:
    if (end != &sender) receive((lane_t *)end, delivery);
    else if (pn_delivery_remote_state(delivery) == PN_ACCEPTED) pn_delivery_settle(delivery);
    else fail("a message was refused");
    break;
  case PN_CONNECTION_WAKE:
    if (is_closing) pn_connection_close(end->connection);
    break;
  case PN_PROACTOR_TIMEOUT:
    if (now() - progress > PATIENCE_SECONDS) fail("nothing arrives");
    if (!is_closing) pn_connection_wake(sender.connection);
    pn_proactor_set_timeout(proactor, 100);
    break;
  case PN_LINK_REMOTE_CLOSE:
  case PN_TRANSPORT_CLOSED:
    if (!is_closing) fail("the broker closed a link or a connection");
    closed += pn_event_type(event) == PN_TRANSPORT_CLOSED;
    break;
  default:
    break;
  }
}

int main(int count, char **given) {
  if (count < 7 || (count - 4) % 3 || (count - 4) / 3 > LANES_MAX) fail("see the top of flow-load.c for the arguments");
  seconds = atof(given[1]), window = atol(given[2]), lane_count = (count - 4) / 3, progress = now();
  pn_proactor_t *proactor = pn_proactor();
  dial(proactor, &sender, given[3]);
  for (unsigned long index = 0; index < lane_count; index++) {
    lanes[index].next = index;
    prepare(&lanes[index].input, HEADER, sizeof HEADER - 1, given[4 + 3 * index]);
    prepare(&lanes[index].output, "", 0, given[5 + 3 * index]);
    dial(proactor, &lanes[index].end, given[6 + 3 * index]);
  }
  pn_proactor_set_timeout(proactor, 100);
  while (closed <= lane_count) {
    pn_event_batch_t *batch = pn_proactor_wait(proactor);
    pn_connection_t *connection = NULL;
    for (pn_event_t *event; (event = pn_event_batch_next(batch));) {
      connection = pn_event_connection(event);
      handle(proactor, event);
    }
    if (connection == sender.connection) send_more();
    else if (connection && !is_closing) pn_connection_wake(sender.connection);
    pn_proactor_done(proactor, batch);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"rate\":%.0f,\"seconds\":%.3f,\"slowestMs\":%.1f,\"cpuSeconds\":%.2f}\n", received / (progress - started),
         progress - started, slowest * 1000,
         usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
}
