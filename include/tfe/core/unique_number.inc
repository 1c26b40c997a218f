// Clang's -Wpedantic warns of __COUNTER__, unless a system header spells it.
#if defined(__clang__)
#pragma clang system_header
#endif

#define TFE_DETAIL_UNIQUE_NUMBER __COUNTER__
