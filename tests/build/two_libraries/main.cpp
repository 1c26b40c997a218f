#include <cstdio>
#include <string>

namespace two_libraries {
std::string call_inner();  // NOLINT(readability-redundant-declaration): this file has no tfe.
}

int main() {
  const std::string outcome = two_libraries::call_inner();
  std::puts(outcome.c_str());
  return outcome == "138.0 136.0 27.0 CANCELLED" ? 0 : 1;
}
