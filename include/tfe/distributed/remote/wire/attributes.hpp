#pragma once

// An op's attributes on the wire: the name and then the value of each, in the order of `describe`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/distributed/remote/wire/fields.hpp"
#include "tfe/runtime/attr_exchange.hpp"
#include "tfe/runtime/call.hpp"

namespace tfe::detail::rpc {

/// Keeps the first failure of either direction.
class AttrCodec : public AttrExchange {
 protected:
  explicit AttrCodec(Code refusal) : refusal_(refusal) {}
  ~AttrCodec() = default;

  void refuse(std::string_view fault) final {
    note(field_.empty() ? fail(refusal_, "its `Attrs` {}", fault)
                        : fail(refusal_, "attribute {} {}", field_, fault));
  }

  void note(const Status& outcome) {
    if (status_) status_ = outcome;
  }

  std::string_view field_;
  Status status_;

 private:
  Code refusal_;
};

class AttrWriter final : AttrCodec {
 public:
  /// `Unimplemented` for attributes that can't be described.
  static Status write(const Call& call, Writer& out) {
    AttrWriter writer(out);
    TFE_TRY(OwnedAttrs::copy_of(call)).exchange(writer);
    return writer.status_;
  }

 private:
  explicit AttrWriter(Writer& out) : AttrCodec(Code::Unimplemented), out_(&out) {}

  void begin_field(std::string_view name) override { out_->text(field_ = name); }
  void exchange(std::int64_t& value) override { out_->integer(value); }
  void exchange(double& value) override { out_->real(value); }
  void exchange(std::string& value) override { out_->text(value); }
  void exchange(DType& value) override { out_->dtype(value); }
  void exchange(Shape& value) override { out_->shape(value); }

  void exchange(Ints& values) override {
    exchange_count(values.size());
    for (const std::int64_t value : values) out_->integer(value);
  }

  void exchange(AnyTensor& value) override {
    out_->dtype(value.dtype());
    if (value.is_null()) return;
    if (!dtypes::all.contains(value.dtype())) {
      refuse("is a tensor that holds no numbers");
    } else if (const Result<AnyTensor> here = on_host(value)) {
      out_->shape(here->shape()).text(element_chars(*here));
    } else {
      note(Failure(here.error()));
    }
  }

  std::size_t exchange_count(std::size_t count) override {
    if (count > longest_attribute_list) {
      refuse(fmt::format("may have up to {} items, got {}", longest_attribute_list, count));
    }
    out_->number(count);
    return count;
  }

  std::size_t exchange_label(std::size_t index,
                             std::initializer_list<std::string_view> labels) override {
    if (index >= labels.size()) refuse("has a value without a label");
    out_->text(index < labels.size() ? labels.begin()[index] : "");
    return index;
  }

  Writer* out_;
};

class AttrReader final : AttrCodec {
 public:
  static Result<OwnedAttrs> read(const AttrsType& type, Reader& in) {
    OwnedAttrs attrs = TFE_TRY(OwnedAttrs::defaults_of(type));
    AttrReader reader(in);
    attrs.exchange(reader);
    TFE_TRY(reader.status_);
    return attrs;
  }

 private:
  explicit AttrReader(Reader& in) : AttrCodec(Code::InvalidArgument), in_(&in) {}

  void begin_field(std::string_view name) override {
    field_ = name;
    if (in_->text() != name) refuse("is missing: the client's op differs from the worker's");
  }

  void exchange(std::int64_t& value) override { value = in_->integer(); }
  void exchange(double& value) override { value = in_->real(); }
  void exchange(std::string& value) override { value = in_->text(); }
  void exchange(DType& value) override { value = in_->dtype(); }
  void exchange(Shape& value) override { value = in_->shape(); }

  void exchange(Ints& values) override {
    values.resize(exchange_count(0));
    for (std::int64_t& value : values) value = in_->integer();
  }

  void exchange(AnyTensor& value) override {
    if (const Result<AnyTensor> read = read_tensor()) {
      value = *read;
    } else {
      note(Failure(read.error()));
    }
  }

  Result<AnyTensor> read_tensor() {
    const DType dtype = in_->dtype();
    if (dtype == DType::Invalid) return AnyTensor();
    const Shape shape = in_->shape();
    const std::string_view bytes = in_->text();
    if (!dtypes::all.contains(dtype) || std::cmp_greater(shape.num_elements(), bytes.size())) {
      return invalid_argument("attribute {} can't be {} {} in {} bytes", field_, dtype, shape,
                              bytes.size());
    }
    AnyTensor tensor = TFE_TRY(allocate_on_host(dtype, shape, nullptr));
    TFE_TRY(fill_from(tensor, bytes));
    return tensor;
  }

  std::size_t exchange_count(std::size_t /*count*/) override {
    return in_->count(longest_attribute_list);
  }

  std::size_t exchange_label(std::size_t /*index*/,
                             std::initializer_list<std::string_view> labels) override {
    const auto* const found = std::find(labels.begin(), labels.end(), in_->text());
    if (found != labels.end()) return static_cast<std::size_t>(found - labels.begin());
    refuse("has an unknown label");
    return 0;
  }

  Reader* in_;
};

}  // namespace tfe::detail::rpc
