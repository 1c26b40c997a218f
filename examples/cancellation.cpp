// A request with a deadline, under a manager that could cancel every request.

#include <chrono>
#include <cstdio>
#include <tfe/async.hpp>

using namespace std::chrono_literals;

tfe::Status count_forever() {
  auto count = tfe::tensor<float>(0);
  while (true) count = TFE_TRY(count + 1);
}

int main() {
  tfe::CancellationManager server;
  tfe::CancellationManager request(&server);  // a child: cancelled with its parent
  auto note = request.on_cancel([] { std::puts("giving up"); });  // registered while `note` lives
  tfe::unwrap(request.cancel_after(10ms));  // or request.cancel(), from any thread

  const tfe::StopScope scope(request.token());
  const tfe::Status outcome = count_forever();  // Cancelled

  const bool timed_out = request.reason() == tfe::Code::DeadlineExceeded;
  return tfe::code_of(outcome) == tfe::Code::Cancelled && timed_out && !server.is_cancelled() ? 0
                                                                                              : 1;
}
