// A context of one's own, a prepared op, cancellation, and an op called by name.

#include <stop_token>
#include <tfe/all_ops.hpp>
#include <tfe/tfe.hpp>

tfe::Result<float> negate_by_name(const tfe::TensorHandle<float>& x) {
  tfe::OpTable table;  // or tfe::all_ops()
  table.add<tfe::ops::Neg>();
  auto op = TFE_TRY(tfe::DynamicOp::create("Neg", table));
  auto outputs = TFE_TRY(op.add_input(x).execute());
  return tfe::item(tfe::as<float>(outputs[0]));
}

int main() {
  tfe::Context<tfe::Cpu> context({.threads = 2});
  auto w = tfe::ones<float>({2, 2}, context.device<tfe::Cpu>());  // ops on w run in this context

  std::stop_source stop;
  tfe::Op<tfe::ops::MatMul> product({.transpose_b = true});
  product.set_stop_token(stop.get_token());  // or tfe::StopScope scope(token), for every op
  auto done = product(w, w);
  stop.request_stop();
  auto cancelled = product(w, w);

  const bool right = tfe::unwrap(negate_by_name(tfe::unwrap(tfe::sum(done)))) == -8;
  return right && tfe::code_of(cancelled) == tfe::Code::Cancelled ? 0 : 1;
}
