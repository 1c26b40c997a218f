/* A plugin that goes wrong in the way that `fault` names, which a test sets before loading it.
 * Built with WITHOUT_VERSION or WITHOUT_DEVICE, it lacks that entry point. */

#include <stdlib.h>
#include <string.h>
#include <tfe/plugin.h>

TFE_PLUGIN_EXPORT char fault[32];
/* Becomes the device type's name. */
TFE_PLUGIN_EXPORT char type_name[32];
/* The entry points that were called, in order. */
TFE_PLUGIN_EXPORT char calls[256];

static int has_fault(const char* name) { return strcmp(fault, name) == 0; }

#if !defined(WITHOUT_VERSION)
int32_t tfe_plugin_version(void) {
  strcat(calls, "version ");
  return TFE_PLUGIN_VERSION + has_fault("version");
}
#endif

#if !defined(WITHOUT_DEVICE)
static void* allocate(int32_t device, size_t bytes) {
  (void)device;
  return malloc(bytes);
}

static void deallocate(int32_t device, void* buffer, size_t bytes) {
  (void)device;
  (void)bytes;
  free(buffer);
}

static TfeCode copy(int32_t device, void* to, const void* from, size_t bytes, TfeError* error) {
  (void)device;
  (void)error;
  memcpy(to, from, bytes);
  return TFE_OK;
}

TfeCode tfe_plugin_device(TfeDeviceType* type, TfeError* error) {
  strcat(calls, "device ");
  if (has_fault("device")) return tfe_fail(error, TFE_UNAVAILABLE, "no card was found");
  *type = (TfeDeviceType){type_name, 1, allocate, deallocate, copy, copy};
  if (has_fault("count")) type->count = -1;
  if (has_fault("function")) type->copy_out = NULL;
  return TFE_OK;
}
#endif

static TfeCode refuse(TfeCall* call) { return tfe_fail(call->error, TFE_UNIMPLEMENTED, "refused"); }

TfeCode tfe_plugin_kernels(const TfeKernel** kernels, size_t* count, TfeError* error) {
  static TfeKernel both[] = {{"Neg", TFE_FLOAT32, refuse}, {"Neg", TFE_INT32, refuse}};
  strcat(calls, "kernels ");
  if (has_fault("kernels")) return tfe_fail(error, TFE_INTERNAL, "the compiler is missing");
  if (has_fault("twice")) both[1].dtype = TFE_FLOAT32;
  if (has_fault("dtype")) both[1].dtype = 99;
  *kernels = both;
  *count = 2;
  return TFE_OK;
}
