#include <torch/torch.h>

#include <iostream>

int main() {
  const auto a = torch::ones({2, 2});
  const auto b = torch::ones({2, 2});
  std::cout << a + b << '\n';
}
