/* A plugin with two devices of type TOY, each with 1 MiB of memory, and float kernels enough to
 * differentiate a small model. Its memory comes from malloc, where a real one would call a driver.
 */

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tfe/plugin.h>

enum { DEVICES = 2, CAPACITY = 1 << 20, MOST_AXES = 8 };

#define TRY(request)                 \
  do {                               \
    const TfeCode code = (request);  \
    if (code != TFE_OK) return code; \
  } while (0)

/* Memory */

static atomic_size_t bytes_in_use[DEVICES];

static void* allocate(int32_t device, size_t bytes) {
  if (bytes > CAPACITY) return NULL;
  const int fits = atomic_fetch_add(&bytes_in_use[device], bytes) + bytes <= CAPACITY;
  void* buffer = fits ? malloc(bytes) : NULL;
  if (buffer == NULL) atomic_fetch_sub(&bytes_in_use[device], bytes);
  return buffer;
}

static void deallocate(int32_t device, void* buffer, size_t bytes) {
  free(buffer);
  atomic_fetch_sub(&bytes_in_use[device], bytes);
}

static TfeCode copy(int32_t device, void* to, const void* from, size_t bytes, TfeError* error) {
  (void)device;
  (void)error;
  memcpy(to, from, bytes);
  return TFE_OK;
}

/* Kernels */

/* Where element `at` of `whole` is in `part`, which broadcasts to it. */
static int64_t position_in(const TfeTensor* part, const TfeTensor* whole, int64_t at) {
  int64_t position = 0;
  int64_t stride = 1;
  for (int32_t back = 1; back <= part->rank; ++back) {
    const int64_t size = part->sizes[part->rank - back];
    position += at % size * stride;
    stride *= size;
    at /= whole->sizes[whole->rank - back];
  }
  return position;
}

/* The element of an input that broadcasts to element `at` of the output. */
static float element(const TfeCall* call, int input, int64_t at) {
  const TfeTensor* x = &call->inputs[input];
  return ((const float*)x->buffer)[position_in(x, &call->outputs[0], at)];
}

static TfeCode elementwise(TfeCall* call, float (*apply)(float, float)) {
  float* z = call->outputs[0].buffer;
  for (int64_t i = 0; i < call->outputs[0].count; ++i) {
    z[i] = apply(element(call, 0, i), element(call, 1, i));
  }
  return TFE_OK;
}

static float plus(float x, float y) { return x + y; }
static float times(float x, float y) { return x * y; }
static float times_or_zero(float x, float y) { return y == 0 ? 0 : x * y; }

static TfeCode add(TfeCall* call) { return elementwise(call, plus); }
static TfeCode multiply(TfeCall* call) { return elementwise(call, times); }
static TfeCode multiply_no_nan(TfeCall* call) { return elementwise(call, times_or_zero); }

static TfeCode broadcast(TfeCall* call) {
  float* y = call->outputs[0].buffer;
  for (int64_t i = 0; i < call->outputs[0].count; ++i) y[i] = element(call, 0, i);
  return TFE_OK;
}

static TfeCode sum(TfeCall* call) {
  const TfeTensor* x = &call->inputs[0];
  if (x->rank > MOST_AXES) return tfe_fail(call->error, TFE_UNIMPLEMENTED, "over 8 axes");
  const int64_t* axes;
  size_t axis_count;
  TRY(call->integers_attr(call, "reduction_indices", &axes, &axis_count));

  /* With its reduced axes kept, the output broadcasts to the input. */
  int64_t kept_sizes[MOST_AXES];
  for (int32_t axis = 0; axis < x->rank; ++axis) kept_sizes[axis] = x->sizes[axis];
  for (size_t i = 0; i < axis_count; ++i) kept_sizes[(axes[i] + x->rank) % x->rank] = 1;
  const TfeTensor kept = {.rank = x->rank, .sizes = kept_sizes};

  const float* terms = x->buffer;
  float* totals = call->outputs[0].buffer;
  for (int64_t i = 0; i < call->outputs[0].count; ++i) totals[i] = 0;
  for (int64_t i = 0; i < x->count; ++i) totals[position_in(&kept, x, i)] += terms[i];
  return TFE_OK;
}

static TfeCode matmul(TfeCall* call) {
  int64_t flip_a;
  int64_t flip_b;
  TRY(call->integer_attr(call, "transpose_a", &flip_a));
  TRY(call->integer_attr(call, "transpose_b", &flip_b));
  const float* a = call->inputs[0].buffer;
  const float* b = call->inputs[1].buffer;
  float* c = call->outputs[0].buffer;
  const int64_t rows = call->outputs[0].sizes[0];
  const int64_t columns = call->outputs[0].sizes[1];
  const int64_t depth = call->inputs[0].sizes[flip_a ? 0 : 1];
  for (int64_t i = 0; i < rows; ++i) {
    if (call->stop_requested(call)) return TFE_CANCELLED;
    for (int64_t j = 0; j < columns; ++j) {
      float total = 0;
      for (int64_t k = 0; k < depth; ++k) {
        total +=
            a[flip_a ? k * rows + i : i * depth + k] * b[flip_b ? j * depth + k : k * columns + j];
      }
      c[i * columns + j] = total;
    }
  }
  return TFE_OK;
}

/* Entry points */

int32_t tfe_plugin_version(void) { return TFE_PLUGIN_VERSION; }

TfeCode tfe_plugin_device(TfeDeviceType* type, TfeError* error) {
  (void)error;
  *type = (TfeDeviceType){"TOY", DEVICES, allocate, deallocate, copy, copy};
  return TFE_OK;
}

TfeCode tfe_plugin_kernels(const TfeKernel** kernels, size_t* count, TfeError* error) {
  static const TfeKernel all[] = {
      {"AddV2", TFE_FLOAT32, add},      {"BroadcastTo", TFE_FLOAT32, broadcast},
      {"Fill", TFE_FLOAT32, broadcast}, {"MatMul", TFE_FLOAT32, matmul},
      {"Mul", TFE_FLOAT32, multiply},   {"MulNoNan", TFE_FLOAT32, multiply_no_nan},
      {"Sum", TFE_FLOAT32, sum},
  };
  (void)error;
  *kernels = all;
  *count = sizeof all / sizeof all[0];
  return TFE_OK;
}
