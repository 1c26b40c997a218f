/* For writing a plugin, in C or any language that can export C functions. */

#include "tfe/devices/plugin/interface.h"
