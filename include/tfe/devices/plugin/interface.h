/* The C interface by which a shared library adds a device type and its kernels to tfe. It is C99,
 * and a plugin needs nothing else of tfe's, neither to compile nor to link.
 *
 * A plugin defines the functions at the end of this file. tfe calls each once, in that order, and
 * never unloads the library. Any threads may call the functions that a plugin hands over, at once.
 * Each has finished its work when it returns, and none may throw. */

#ifndef TFE_PLUGIN_H
#define TFE_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Changes whenever a declaration in this file does. */
#define TFE_PLUGIN_VERSION 1

/** TensorFlow's status codes. Any other of its numbers will do too. */
typedef int32_t TfeCode;
enum {
  TFE_OK = 0,
  TFE_CANCELLED = 1,
  TFE_INVALID_ARGUMENT = 3,
  TFE_NOT_FOUND = 5,
  TFE_RESOURCE_EXHAUSTED = 8,
  TFE_FAILED_PRECONDITION = 9,
  TFE_UNIMPLEMENTED = 12,
  TFE_INTERNAL = 13,
  TFE_UNAVAILABLE = 14
};

/** Where a function that returns a failure says why. It starts out empty. */
typedef struct TfeError {
  /** Ends with a zero byte. */
  char message[256];
} TfeError;

/** For `return tfe_fail(error, TFE_UNAVAILABLE, "no card was found");`. */
static inline TfeCode tfe_fail(TfeError* error, TfeCode code, const char* message) {
  size_t length = 0;
  for (; length + 1 < sizeof error->message && message[length] != '\0'; ++length) {
    error->message[length] = message[length];
  }
  error->message[length] = '\0';
  return code;
}

/** The dtypes, as one of the constants below. */
typedef int32_t TfeDType;
enum {
  TFE_BOOL,
  TFE_INT8,
  TFE_INT16,
  TFE_INT32,
  TFE_INT64,
  TFE_UINT8,
  TFE_UINT16,
  TFE_UINT32,
  TFE_UINT64,
  TFE_FLOAT16,
  TFE_BFLOAT16,
  TFE_FLOAT32,
  TFE_FLOAT64,
  TFE_COMPLEX64,
  TFE_COMPLEX128
};

/** A kind of device and its memory. `device` is an index below `count`, and `bytes` is never 0. A
 * buffer is any pointer but NULL; tfe only hands it back, and never looks behind it. */
typedef struct TfeDeviceType {
  /** A capital, then capitals, digits and underscores, such as "TOY". */
  const char* name;
  /** From 0 to 1024. */
  int32_t count;
  /** NULL if there is no room. */
  void* (*allocate)(int32_t device, size_t bytes);
  /** Frees a buffer, with the size that it was allocated with. */
  void (*deallocate)(int32_t device, void* buffer, size_t bytes);
  /** From the host to the start of a buffer. */
  TfeCode (*copy_in)(int32_t device, void* buffer, const void* host, size_t bytes, TfeError* error);
  /** From the start of a buffer to the host. */
  TfeCode (*copy_out)(int32_t device, void* host, const void* buffer, size_t bytes,
                      TfeError* error);
} TfeDeviceType;

/** A dense, row-major tensor on the kernel's device. */
typedef struct TfeTensor {
  /** Of its elements. */
  TfeDType dtype;
  /** This, a size or `count` is -1 where it is unknown, in an output that is not yet allocated. */
  int32_t rank;
  /** One for each axis. */
  const int64_t* sizes;
  /** Of elements. */
  int64_t count;
  /** NULL if there are no elements. An input's must not be written. */
  void* buffer;
} TfeTensor;

/** One run of a kernel. The op's shape rule has accepted the inputs and attributes. Everything here
 * lasts until the kernel returns, and only `stop_requested` may be called from other threads. */
typedef struct TfeCall TfeCall;
/** What a kernel is given. */
struct TfeCall {
  /** The device's index. */
  int32_t device;
  /** The length of `inputs`. */
  int32_t input_count;
  /** The length of `outputs`. */
  int32_t output_count;
  /** Without those that TensorFlow keeps on the host, such as axes, which are attributes here. */
  const TfeTensor* inputs;
  /** Allocated and uninitialised, except those whose `count` is -1. */
  const TfeTensor* outputs;
  /** Where a kernel that fails says why. */
  TfeError* error;

  /** Allocates an output whose shape depends on the data, and updates `outputs[index]`. */
  TfeCode (*allocate_output)(TfeCall* call, int32_t index, int32_t rank, const int64_t* sizes);

  /** Attributes, by TensorFlow's names, with their defaults filled in. Bools and dtypes are
   * integers. These and `allocate_output` fill in `error` when they fail, so just return their
   * code. */
  TfeCode (*integer_attr)(TfeCall* call, const char* name, int64_t* value);
  /** The same for a list of integers. */
  TfeCode (*integers_attr)(TfeCall* call, const char* name, const int64_t** values, size_t* count);
  /** The same for a real number. */
  TfeCode (*real_attr)(TfeCall* call, const char* name, double* value);
  /** The same for text. */
  TfeCode (*text_attr)(TfeCall* call, const char* name, const char** value);

  /** A long kernel polls this, and returns TFE_CANCELLED once it is not 0. */
  int (*stop_requested)(const TfeCall* call);

  /** For tfe's own use. */
  void* host;
};

/** One op, for one dtype. */
typedef struct TfeKernel {
  /** The op's name in tfe, which is TensorFlow's, such as "AddV2". */
  const char* op;
  /** The op's own dtype, TensorFlow's T. */
  TfeDType dtype;
  /** Writes the call's outputs. */
  TfeCode (*run)(TfeCall* call);
} TfeKernel;

#ifdef _WIN32
#define TFE_PLUGIN_EXPORT __declspec(dllexport)
#else
/** Makes a function visible from outside the library. */
#define TFE_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif

/** Returns TFE_PLUGIN_VERSION. Nothing else is called unless that is tfe's too. */
TFE_PLUGIN_EXPORT int32_t tfe_plugin_version(void);

/** Initialises the plugin, and fills in `type`. */
TFE_PLUGIN_EXPORT TfeCode tfe_plugin_device(TfeDeviceType* type, TfeError* error);

/** Optional. Points `kernels` at an array of `count`, which tfe copies. */
TFE_PLUGIN_EXPORT TfeCode tfe_plugin_kernels(const TfeKernel** kernels, size_t* count,
                                             TfeError* error);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif
