#include "described_conv.hpp"

#include <algorithm>
#include <span>

namespace tfe::detail::gpu {
namespace {

// `methods` is in the order of each enumeration.

struct ForwardCalls {
  using Id = cudnnConvolutionFwdAlgo_t;
  using Rank = cudnnConvolutionFwdAlgoPerf_t;
  using enum ConvMethod;
  static constexpr std::array methods = {Ordered, Ordered, Ordered,  Ordered,
                                         Fourier, Fourier, Winograd, Winograd};
  static_assert(methods.size() == CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
  static constexpr auto rank = cudnnGetConvolutionForwardAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionForwardWorkspaceSize;
  static constexpr auto run = cudnnConvolutionForward;
  static constexpr std::array order = {&ConvOperands::x, &ConvOperands::filter, &ConvOperands::y};
};

struct BackwardDataCalls {
  using Id = cudnnConvolutionBwdDataAlgo_t;
  using Rank = cudnnConvolutionBwdDataAlgoPerf_t;
  using enum ConvMethod;
  static constexpr std::array methods = {Atomic, Ordered, Fourier, Fourier, Winograd, Winograd};
  static_assert(methods.size() == CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT);
  static constexpr auto rank = cudnnGetConvolutionBackwardDataAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionBackwardDataWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardData;
  static constexpr std::array order = {&ConvOperands::filter, &ConvOperands::y, &ConvOperands::x};
};

struct BackwardFilterCalls {
  using Id = cudnnConvolutionBwdFilterAlgo_t;
  using Rank = cudnnConvolutionBwdFilterAlgoPerf_t;
  using enum ConvMethod;
  static constexpr std::array methods = {Atomic,   Ordered,  Fourier, Atomic,
                                         Winograd, Winograd, Faulty};
  static_assert(methods.size() == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT);
  static constexpr auto rank = cudnnGetConvolutionBackwardFilterAlgorithm_v7;
  static constexpr auto workspace = cudnnGetConvolutionBackwardFilterWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardFilter;
  static constexpr std::array order = {&ConvOperands::x, &ConvOperands::y, &ConvOperands::filter};
};

std::array<int, 3> along_axes(const Convolution& conv, int ConvAxis::* member) {
  return {conv.axes[0].*member, conv.axes[1].*member, conv.axes[2].*member};
}

CudnnAxes conv_sizes(int batch, int channels, const std::array<int, 3>& extent) {
  return {batch, channels, extent[0], extent[1], extent[2]};
}

// The maths that the heuristic suggests is never taken, since it may allow rounding that the user
// didn't.
cudnnMathType_t math_for(const Convolution& conv) {
  if (size_of(conv.dtype) == 2) return CUDNN_TENSOR_OP_MATH;
  return conv.dtype == DType::Float32 && !conv.allows_tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

}  // namespace

CudnnAxes padded_input_sizes(const Convolution& conv) {
  return conv_sizes(conv.batch, conv.channels, along_axes(conv, &ConvAxis::padded));
}

CudnnAxes filter_sizes(const Convolution& conv) {
  return conv_sizes(conv.out_channels, conv.channels / conv.groups,
                    along_axes(conv, &ConvAxis::window));
}

CudnnAxes output_sizes(const Convolution& conv) {
  return conv_sizes(conv.batch, conv.out_channels, along_axes(conv, &ConvAxis::output));
}

Result<DescribedConv> DescribedConv::make(Launch& launch, const Convolution& conv,
                                          DataFormat format) {
  const bool deep = conv.has_depth;
  DescribedConv made;
  made.result_ = conv.result;
  made.dtype_ = conv.dtype;
  made.x_ = TFE_TRY(describe_tensor(launch, conv.dtype, padded_input_sizes(conv), deep, format));
  made.y_ = TFE_TRY(describe_tensor(launch, conv.dtype, output_sizes(conv), deep, format));

  made.filter_ =
      TFE_TRY(create_in_cudnn<cudnnDestroyFilterDescriptor>(launch, cudnnCreateFilterDescriptor));
  TFE_TRY(check_cudnn(
      launch,
      cudnnSetFilterNdDescriptor(made.filter_.get(), cudnn_type(conv.dtype),
                                 format == DataFormat::NHWC ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                 deep ? 5 : 4, listed_axes(filter_sizes(conv), deep).data())));

  made.conv_ = TFE_TRY(
      create_in_cudnn<cudnnDestroyConvolutionDescriptor>(launch, cudnnCreateConvolutionDescriptor));
  const int skipped = deep ? 0 : 1;
  TFE_TRY(check_cudnn(
      launch, cudnnSetConvolutionNdDescriptor(
                  made.conv_.get(), 3 - skipped, along_axes(conv, &ConvAxis::pad).data() + skipped,
                  along_axes(conv, &ConvAxis::stride).data() + skipped,
                  along_axes(conv, &ConvAxis::dilation).data() + skipped, CUDNN_CROSS_CORRELATION,
                  conv.dtype == DType::Float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)));
  TFE_TRY(check_cudnn(launch, cudnnSetConvolutionGroupCount(made.conv_.get(), conv.groups)));
  TFE_TRY(check_cudnn(launch, cudnnSetConvolutionMathType(made.conv_.get(), math_for(conv))));
  return made;
}

template <class Body>
auto DescribedConv::with_calls(const Body& body) const {
  switch (result_) {
    case ConvResult::Output: return body(ForwardCalls{}, x_.get(), filter_.get(), y_.get());
    case ConvResult::Input: return body(BackwardDataCalls{}, filter_.get(), y_.get(), x_.get());
    default: return body(BackwardFilterCalls{}, x_.get(), y_.get(), filter_.get());
  }
}

std::vector<ConvAlgorithm> DescribedConv::algorithms(cudnnHandle_t handle) const {
  return with_calls([&]<class Calls>(Calls, auto first, auto second, auto result) {
    std::vector<ConvAlgorithm> all;
    const auto add = [&](std::size_t index) {
      const int id = static_cast<int>(index);
      if (index < Calls::methods.size() && std::ranges::count(all, id, &ConvAlgorithm::id) == 0) {
        all.push_back({id, Calls::methods[index]});
      }
    };
    // It may list an algorithm twice, with and without tensor cores.
    std::array<typename Calls::Rank, 16> ranks{};
    int count = 0;
    if (Calls::rank(handle, first, second, conv_.get(), result, static_cast<int>(ranks.size()),
                    &count, ranks.data()) == CUDNN_STATUS_SUCCESS) {
      for (const auto& rank : std::span(ranks).first(static_cast<std::size_t>(count))) {
        if (rank.status == CUDNN_STATUS_SUCCESS) add(rank.algo);
      }
    }
    for (std::size_t index = 0; index < Calls::methods.size(); ++index) add(index);
    return all;
  });
}

cudnnStatus_t DescribedConv::find_workspace(cudnnHandle_t handle, ConvAlgorithm& algorithm) const {
  return with_calls([&]<class Calls>(Calls, auto first, auto second, auto result) {
    return Calls::workspace(handle, first, second, conv_.get(), result,
                            static_cast<typename Calls::Id>(algorithm.id), &algorithm.workspace);
  });
}

cudnnStatus_t DescribedConv::run(cudnnHandle_t handle, const ConvAlgorithm& algorithm,
                                 const ConvOperands& operands, void* workspace) const {
  return with_calls([&]<class Calls>(Calls, auto first, auto second, auto result) {
    return Calls::run(handle, cudnn_scale(dtype_, true), first, operands.*Calls::order[0], second,
                      operands.*Calls::order[1], conv_.get(),
                      static_cast<typename Calls::Id>(algorithm.id), workspace, algorithm.workspace,
                      cudnn_scale(dtype_, operands.accumulates), result, operands.*Calls::order[2]);
  });
}

}  // namespace tfe::detail::gpu
