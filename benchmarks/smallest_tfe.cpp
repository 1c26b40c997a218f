#include <iostream>
#include <tfe/tfe.hpp>

int main() {
  const auto a = tfe::ones<float>({2, 2});
  const auto b = tfe::ones<float>({2, 2});
  std::cout << tfe::unwrap(a + b) << '\n';
}
