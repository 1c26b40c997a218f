/* A plugin whose kernels use every part of the interface, rightly and wrongly. Its buffers are
 * inverted pointers, so that the host crashes if it looks behind one. */

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tfe/plugin.h>

#define TRY(request)                 \
  do {                               \
    const TfeCode code = (request);  \
    if (code != TFE_OK) return code; \
  } while (0)

static atomic_int buffers;
TFE_PLUGIN_EXPORT int live_buffers(void) { return buffers; }

/* While it is not 0, copies fail. */
TFE_PLUGIN_EXPORT int unplugged;

/* The "poll" command calls it between two polls. */
TFE_PLUGIN_EXPORT void (*between_polls)(void);

static void* inverted(const void* pointer) { return (void*)~(uintptr_t)pointer; }

static void* allocate(int32_t device, size_t bytes) {
  (void)device;
  void* memory = malloc(bytes);
  if (memory == NULL) return NULL;
  ++buffers;
  return inverted(memory);
}

static void deallocate(int32_t device, void* buffer, size_t bytes) {
  (void)device;
  (void)bytes;
  --buffers;
  free(inverted(buffer));
}

static TfeCode copy(void* to, const void* from, size_t bytes, TfeError* error) {
  if (unplugged) return tfe_fail(error, TFE_UNAVAILABLE, "the cable is out");
  memcpy(to, from, bytes);
  return TFE_OK;
}

static TfeCode copy_in(int32_t device, void* buffer, const void* host, size_t bytes,
                       TfeError* error) {
  (void)device;
  return copy(inverted(buffer), host, bytes, error);
}

static TfeCode copy_out(int32_t device, void* host, const void* buffer, size_t bytes,
                        TfeError* error) {
  (void)device;
  return copy(host, inverted(buffer), bytes, error);
}

static TfeCode twice(TfeCall* call) {
  const float* x = inverted(call->inputs[0].buffer);
  float* y = inverted(call->outputs[0].buffer);
  for (int64_t i = 0; i < call->outputs[0].count; ++i) y[i] = 2 * x[i];
  return TFE_OK;
}

static TfeCode keep_positives(TfeCall* call) {
  const float* x = inverted(call->inputs[0].buffer);
  int64_t count = 0;
  for (int64_t i = 0; i < call->inputs[0].count; ++i) count += x[i] > 0;
  TRY(call->allocate_output(call, 0, 1, &count));
  float* y = inverted(call->outputs[0].buffer);
  for (int64_t i = 0; i < call->inputs[0].count; ++i) {
    if (x[i] > 0) *y++ = x[i];
  }
  return TFE_OK;
}

/* Reports what it sees as an error, which is the simplest way out of a kernel. */
static TfeCode echo(TfeCall* call) {
  int64_t type;
  double scale;
  const char* side;
  const int64_t* sizes;
  size_t count;
  TRY(call->integer_attr(call, "type", &type));
  TRY(call->real_attr(call, "scale", &scale));
  TRY(call->text_attr(call, "side", &side));
  TRY(call->integers_attr(call, "sizes", &sizes, &count));
  snprintf(call->error->message, sizeof call->error->message,
           "device %d, %s, scale %g, %s, %zu sizes to %d, output of %d", (int)call->device,
           type == TFE_UINT16 ? "uint16" : "another type", scale, side, count,
           count > 0 ? (int)sizes[count - 1] : 0, (int)call->outputs[0].count);
  return TFE_FAILED_PRECONDITION;
}

static TfeCode poll_twice(TfeCall* call) {
  if (call->stop_requested(call)) return tfe_fail(call->error, TFE_INTERNAL, "stopped too soon");
  between_polls();
  return call->stop_requested(call) ? TFE_CANCELLED : TFE_INTERNAL;
}

static TfeCode obey(TfeCall* call) {
  const char* command;
  int64_t number;
  const int64_t sizes[] = {1, 1, -2};
  TRY(call->text_attr(call, "command", &command));
  if (strcmp(command, "positives") == 0) return keep_positives(call);
  if (strcmp(command, "echo") == 0) return echo(call);
  if (strcmp(command, "poll") == 0) return poll_twice(call);
  if (strcmp(command, "unknown attribute") == 0) return call->integer_attr(call, "size", &number);
  if (strcmp(command, "wrong kind") == 0) return call->integer_attr(call, "scale", &number);
  if (strcmp(command, "wrong rank") == 0) return call->allocate_output(call, 0, 2, sizes);
  if (strcmp(command, "negative size") == 0) return call->allocate_output(call, 0, 1, sizes + 2);
  if (strcmp(command, "no sizes") == 0) return call->allocate_output(call, 0, 1, NULL);
  if (strcmp(command, "wrong output") == 0) return call->allocate_output(call, -1, 1, sizes);
  return strcmp(command, "unknown code") == 0 ? 1234 : TFE_OK;
}

int32_t tfe_plugin_version(void) { return TFE_PLUGIN_VERSION; }

TfeCode tfe_plugin_device(TfeDeviceType* type, TfeError* error) {
  (void)error;
  *type = (TfeDeviceType){"PROBE", 2, allocate, deallocate, copy_in, copy_out};
  return TFE_OK;
}

TfeCode tfe_plugin_kernels(const TfeKernel** kernels, size_t* count, TfeError* error) {
  static const TfeKernel all[] = {{"Obey", TFE_FLOAT32, obey}, {"Twice", TFE_FLOAT32, twice}};
  (void)error;
  *kernels = all;
  *count = sizeof all / sizeof all[0];
  return TFE_OK;
}
