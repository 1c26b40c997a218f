#include "interrupt.hpp"

#include <pthread.h>

namespace fashion_mnist {

// A signal handler may not call `request_stop`, so SIGINT is blocked and a thread waits for it.
InterruptWatcher::InterruptWatcher() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt, &previous_mask_);
  waiter_ = std::thread([this, interrupt] {
    int received = 0;
    sigwait(&interrupt, &received);
    source_.request_stop();
  });
}

InterruptWatcher::~InterruptWatcher() {
  pthread_kill(waiter_.native_handle(), SIGINT);  // Wakes the waiter if no Ctrl-C came.
  waiter_.join();
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

}  // namespace fashion_mnist
