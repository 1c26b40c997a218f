// Names each public function, class, member, enumerator and option, so that none can go, and no
// option can change its place. It only has to compile.

#include <array>
#include <tfe/async.hpp>
#include <tfe/checks.hpp>
#include <tfe/cuda.hpp>
#include <tfe/cuda_dlpack.hpp>
#include <tfe/custom_op.hpp>
#include <tfe/devices.hpp>
#include <tfe/eigen.hpp>
#include <tfe/graph.hpp>
#include <tfe/http.hpp>
#include <tfe/linalg.hpp>
#include <tfe/monitoring.hpp>
#include <tfe/mpi.hpp>
#include <tfe/plugin.hpp>
#include <tfe/remote.hpp>
#include <tfe/resources.hpp>
#include <tfe/signal.hpp>
#include <tfe/tfe.hpp>
#include <tfe/transforms.hpp>

namespace names_in_tfe {
using tfe::Adam, tfe::AdamOptions, tfe::Allocator, tfe::AnyTensor, tfe::AnyView,
    tfe::ArgReduceOptions, tfe::Args, tfe::AttentionOptions, tfe::AttrValue, tfe::Axes,
    tfe::Backward, tfe::BadResult, tfe::BatchNormOptions, tfe::BiasOptions, tfe::BincountOptions,
    tfe::BlockCache, tfe::BlockCacheOptions, tfe::CacheStats, tfe::CancellationCallback,
    tfe::CancellationManager, tfe::Checkpoint, tfe::Code, tfe::ConcatOptions, tfe::ConcreteFunction,
    tfe::Context, tfe::ContextOptions, tfe::Conv2DOptions, tfe::Conv2DTransposeOptions,
    tfe::Conv3DOptions, tfe::Cpu, tfe::CropMethod, tfe::CropOptions, tfe::Cuda, tfe::CudaOptions,
    tfe::CustomCall, tfe::CustomDevice, tfe::CustomTensor, tfe::DType, tfe::DTypeSet,
    tfe::DataFormat, tfe::DepthBlockOptions, tfe::DepthHeightWidth, tfe::DestroyOptions,
    tfe::DeviceInfo, tfe::DeviceLike, tfe::DeviceRef, tfe::DeviceType, tfe::DiagonalAlignment,
    tfe::DropoutOptions, tfe::DynamicOp, tfe::Element, tfe::Elementwise, tfe::EmbeddedFile,
    tfe::Error, tfe::Executor, tfe::ExecutorOptions, tfe::ExecutorScope, tfe::ExportOptions,
    tfe::ExportedFunction, tfe::ExportedVariable, tfe::Failure, tfe::FftNOptions, tfe::FftOptions,
    tfe::FifoQueue, tfe::FileSystem, tfe::ForwardAccumulator, tfe::Function, tfe::FunctionName,
    tfe::FunctionOptions, tfe::FunctionRegistry, tfe::GatherOptions, tfe::GeluOptions,
    tfe::GradientOptions, tfe::GradientTape, tfe::GraphDef, tfe::GraphDevice, tfe::GraphPasses,
    tfe::HeightWidth, tfe::HttpOptions, tfe::ImportOptions, tfe::ImportResult, tfe::IndexLike,
    tfe::IndexView, tfe::Ints, tfe::JacobianOptions, tfe::JvpOptions, tfe::Kernel,
    tfe::KernelContext, tfe::LayerNormOptions, tfe::LeakyReluOptions, tfe::LeastSquaresOptions,
    tfe::LoadNpzOptions, tfe::LoadSafetensorsOptions, tfe::LocalResponseOptions, tfe::Location,
    tfe::MatMulOptions, tfe::MatrixMap, tfe::MemoryStats, tfe::MirrorMode, tfe::MirrorPadOptions,
    tfe::ModelOptions, tfe::ModelSignature, tfe::ModelVariable, tfe::Mount, tfe::NamedTensors,
    tfe::NoAttrs, tfe::NonMaxSuppressionOptions, tfe::OneHotOptions, tfe::Op, tfe::OpDefinition,
    tfe::OpTable, tfe::Output, tfe::Padding, tfe::ParallelDevice, tfe::ParallelExecution,
    tfe::ParallelOptions, tfe::PatchOptions, tfe::PixelGrid, tfe::PlacementPolicy,
    tfe::PlacementScope, tfe::Plugin, tfe::PluginInfo, tfe::Pool3DOptions, tfe::PoolOptions,
    tfe::Pullback, tfe::QrOptions, tfe::QueueCloseOptions, tfe::QueueOptions, tfe::RandomAccessFile,
    tfe::RandomIntegerOptions, tfe::RandomNormalOptions, tfe::RandomUniformOptions,
    tfe::ReduceOptions, tfe::Rendezvous, tfe::ResizeOptions, tfe::Resource, tfe::ResourceManager,
    tfe::ResourceName, tfe::ResourceType, tfe::Result, tfe::ReverseSequenceOptions,
    tfe::RowMajorMatrix, tfe::RunOptions, tfe::RuntimeInfo, tfe::Safetensors,
    tfe::SafetensorsMetadata, tfe::SaveNpzOptions, tfe::SavedModel, tfe::Saves, tfe::Scalar,
    tfe::ScanOptions, tfe::SearchSortedOptions, tfe::Seed, tfe::Session, tfe::SessionOptions,
    tfe::Sgd, tfe::SgdOptions, tfe::Shape, tfe::SignatureTensor, tfe::Slice, tfe::SolveOptions,
    tfe::SortOptions, tfe::SparseToDenseOptions, tfe::SplitOptions, tfe::StackOptions, tfe::Status,
    tfe::Step, tfe::StepOptions, tfe::StopScope, tfe::Subscript, tfe::SvdOptions, tfe::TapeOptions,
    tfe::TensorHandle, tfe::TensorLike, tfe::TensorOrScalar, tfe::TensorSpec, tfe::TensorSpecOf,
    tfe::TriangularSolveOptions, tfe::Unconnected, tfe::ValueAndGradient, tfe::ValueAndPullback,
    tfe::ValueAndTangent, tfe::Values, tfe::Variable, tfe::VarianceOptions, tfe::View,
    tfe::WorkerPool, tfe::abs, tfe::acos, tfe::acosh, tfe::add, tfe::add_custom_device, tfe::add_n,
    tfe::adjoint, tfe::all, tfe::all_ops, tfe::all_reduce, tfe::all_reduce_mean,
    tfe::all_reduce_sum, tfe::angle, tfe::any, tfe::argmax, tfe::argmin, tfe::argsort,
    tfe::argwhere, tfe::as, tfe::as_array, tfe::as_matrix, tfe::asin, tfe::asinh,
    tfe::assign_add_at, tfe::assign_at, tfe::assign_sub_at, tfe::async_wait, tfe::atan, tfe::atan2,
    tfe::atanh, tfe::attention, tfe::avg_pool, tfe::avg_pool3d, tfe::band_part, tfe::batch_norm,
    tfe::batch_to_space, tfe::begin_step, tfe::bfloat16, tfe::bias_add, tfe::bincount, tfe::bitcast,
    tfe::bitwise_and, tfe::bitwise_or, tfe::bitwise_xor, tfe::broadcast_args,
    tfe::broadcast_gradient_args, tfe::broadcast_to, tfe::call, tfe::cast, tfe::ceil, tfe::cholesky,
    tfe::clip, tfe::code_of, tfe::complex128, tfe::complex64, tfe::concat, tfe::concat_offset,
    tfe::cond, tfe::configure_default_context, tfe::conj, tfe::conv2d, tfe::conv2d_transpose,
    tfe::conv3d, tfe::copy_to, tfe::cos, tfe::cosh, tfe::crop_and_resize, tfe::cross,
    tfe::cross_entropy, tfe::cumprod, tfe::cumsum, tfe::custom_gradient, tfe::default_container,
    tfe::default_context, tfe::default_device, tfe::depth_to_space, tfe::depthwise_conv2d,
    tfe::destroy, tfe::det, tfe::device_of, tfe::diag, tfe::diagonal, tfe::digamma, tfe::divide,
    tfe::divide_no_nan, tfe::dropout, tfe::dtype_of, tfe::dynamic_partition, tfe::dynamic_stitch,
    tfe::edit, tfe::eigh, tfe::eigvalsh, tfe::einsum, tfe::ellipsis, tfe::elu, tfe::ensure_shape,
    tfe::equal, tfe::erf, tfe::erfc, tfe::erfinv, tfe::exp, tfe::expand_dims, tfe::expm1,
    tfe::export_graph_def, tfe::export_saved_model, tfe::extract_patches, tfe::eye, tfe::fail,
    tfe::fft, tfe::fft2, tfe::fftn, tfe::fifo_queue, tfe::flip, tfe::float16, tfe::floor,
    tfe::floor_divide, tfe::fmod, tfe::from_dlpack, tfe::from_eigen, tfe::full, tfe::full_like,
    tfe::function, tfe::gather, tfe::gather_nd, tfe::gelu, tfe::grad, tfe::greater,
    tfe::greater_equal, tfe::hessian, tfe::hvp, tfe::identity, tfe::ifft, tfe::ifft2, tfe::ifftn,
    tfe::imag, tfe::in_top_k, tfe::inv, tfe::invalid_argument, tfe::invert, tfe::invert_permutation,
    tfe::irfft, tfe::irfft2, tfe::irfftn, tfe::is_finite, tfe::is_inf, tfe::is_initialized,
    tfe::is_nan, tfe::item, tfe::jacobian, tfe::jvp, tfe::l2_loss, tfe::layer_norm, tfe::leaky_relu,
    tfe::left_shift, tfe::less, tfe::less_equal, tfe::lgamma, tfe::live_step_rendezvous,
    tfe::load_npy, tfe::load_npz, tfe::load_plugin, tfe::load_safetensors, tfe::local_response_norm,
    tfe::log, tfe::log1p, tfe::log_softmax, tfe::logical_and, tfe::logical_not, tfe::logical_or,
    tfe::logsumexp, tfe::lstsq, tfe::make_complex, tfe::map, tfe::matmul, tfe::matrix_transpose,
    tfe::max, tfe::max_pool, tfe::max_pool3d, tfe::maximum, tfe::mean, tfe::min, tfe::minimum,
    tfe::mirror_pad, tfe::mod, tfe::model_ops, tfe::mount, tfe::mount_http, tfe::multiply,
    tfe::multiply_no_nan, tfe::name_of, tfe::named_variable, tfe::negative, tfe::new_axis,
    tfe::non_max_suppression, tfe::norm, tfe::not_equal, tfe::one_hot, tfe::ones, tfe::ones_like,
    tfe::pack, tfe::pad, tfe::parallel_device, tfe::pow, tfe::prod, tfe::qr, tfe::random_integers,
    tfe::random_normal, tfe::random_uniform, tfe::range, tfe::rank_tensor, tfe::real,
    tfe::reciprocal, tfe::recompute, tfe::release_cached_memory, tfe::relu, tfe::relu6,
    tfe::replicate, tfe::reshape, tfe::resize_bicubic, tfe::resize_bilinear, tfe::resize_nearest,
    tfe::reverse_sequence, tfe::rfft, tfe::rfft2, tfe::rfftn, tfe::right_shift, tfe::rint,
    tfe::roll, tfe::round, tfe::rsqrt, tfe::save_npy, tfe::save_npz, tfe::save_safetensors,
    tfe::scatter_add, tfe::scatter_nd, tfe::scatter_update, tfe::searchsorted, tfe::segment_max,
    tfe::segment_mean, tfe::segment_min, tfe::segment_prod, tfe::segment_sum, tfe::selu,
    tfe::set_diagonal, tfe::set_executor, tfe::shape, tfe::shape_tensor, tfe::sigmoid, tfe::sign,
    tfe::sin, tfe::sinh, tfe::size_of, tfe::size_tensor, tfe::slice, tfe::slogdet, tfe::softmax,
    tfe::softplus, tfe::softsign, tfe::solve, tfe::solve_triangular, tfe::sort, tfe::space_to_batch,
    tfe::space_to_depth, tfe::sparse_segment_mean, tfe::sparse_segment_sum, tfe::sparse_to_dense,
    tfe::split, tfe::split_by_sizes, tfe::sqrt, tfe::square, tfe::squared_difference, tfe::squeeze,
    tfe::stack, tfe::stddev, tfe::step_container, tfe::stop_gradient, tfe::strided_slice,
    tfe::string_tensor, tfe::subscript, tfe::subtract, tfe::sum, tfe::svd, tfe::svdvals, tfe::tan,
    tfe::tanh, tfe::tensor, tfe::tile, tfe::to_dlpack, tfe::to_dlpack_legacy, tfe::to_eigen,
    tfe::to_strings, tfe::to_vector, tfe::top_k, tfe::trace, tfe::transpose, tfe::tril, tfe::triu,
    tfe::truncate_divide, tfe::unique, tfe::unpack, tfe::unsorted_segment_max,
    tfe::unsorted_segment_min, tfe::unsorted_segment_prod, tfe::unsorted_segment_sum, tfe::unstack,
    tfe::unwrap, tfe::value_and_grad, tfe::values, tfe::variable, tfe::variance, tfe::vjp,
    tfe::where, tfe::while_loop, tfe::with_subscript, tfe::wrap, tfe::wrap_eigen, tfe::xdivy,
    tfe::xlog1py, tfe::xlogy, tfe::zeros, tfe::zeros_like;
}  // namespace names_in_tfe

namespace names_in_tfe_arg {
using tfe::arg::AnyList, tfe::arg::Chosen, tfe::arg::ComplexPair, tfe::arg::Index, tfe::arg::List,
    tfe::arg::RealPart, tfe::arg::Resource, tfe::arg::Same;
}  // namespace names_in_tfe_arg

namespace names_in_tfe_cuda {
using tfe::cuda::Properties, tfe::cuda::Stream, tfe::cuda::check, tfe::cuda::from_dlpack,
    tfe::cuda::memory_stats, tfe::cuda::properties, tfe::cuda::release_cached_memory,
    tfe::cuda::scratch, tfe::cuda::stream, tfe::cuda::synchronize, tfe::cuda::to_dlpack,
    tfe::cuda::to_dlpack_legacy;
}  // namespace names_in_tfe_cuda

namespace names_in_tfe_dtypes {
using tfe::dtypes::all, tfe::dtypes::boolean, tfe::dtypes::complex, tfe::dtypes::floating,
    tfe::dtypes::inexact, tfe::dtypes::integer, tfe::dtypes::numeric, tfe::dtypes::real,
    tfe::dtypes::signed_integer;
}  // namespace names_in_tfe_dtypes

namespace names_in_tfe_math {
using tfe::math::abs, tfe::math::acos, tfe::math::acosh, tfe::math::asin, tfe::math::asinh,
    tfe::math::atan, tfe::math::atan2, tfe::math::atanh, tfe::math::ceil, tfe::math::clamp,
    tfe::math::cos, tfe::math::cosh, tfe::math::digamma, tfe::math::erf, tfe::math::erfc,
    tfe::math::erfinv, tfe::math::exp, tfe::math::expm1, tfe::math::floor, tfe::math::is_nan,
    tfe::math::lgamma, tfe::math::log, tfe::math::log1p, tfe::math::maximum, tfe::math::minimum,
    tfe::math::pow, tfe::math::rint, tfe::math::select, tfe::math::sigmoid, tfe::math::sign,
    tfe::math::sin, tfe::math::sinh, tfe::math::sqrt, tfe::math::tan, tfe::math::tanh;
}  // namespace names_in_tfe_math

namespace names_in_tfe_monitoring {
using tfe::monitoring::Buckets, tfe::monitoring::Counter, tfe::monitoring::CounterCell,
    tfe::monitoring::Gauge, tfe::monitoring::GaugeCell, tfe::monitoring::Histogram,
    tfe::monitoring::Metric, tfe::monitoring::OpMetrics, tfe::monitoring::ProfileRow,
    tfe::monitoring::Profiler, tfe::monitoring::ProfilerOptions, tfe::monitoring::Sampler,
    tfe::monitoring::SamplerCell, tfe::monitoring::TraceSpan, tfe::monitoring::counter,
    tfe::monitoring::gauge, tfe::monitoring::op_metrics, tfe::monitoring::prometheus_text,
    tfe::monitoring::sampler;
}  // namespace names_in_tfe_monitoring

namespace names_in_tfe_mpi {
using tfe::mpi::AverageOptions, tfe::mpi::Cluster, tfe::mpi::ClusterOptions, tfe::mpi::Reduction,
    tfe::mpi::all_gather, tfe::mpi::all_reduce, tfe::mpi::all_to_all, tfe::mpi::average_gradients,
    tfe::mpi::barrier, tfe::mpi::broadcast, tfe::mpi::broadcast_variables, tfe::mpi::receive,
    tfe::mpi::reduce_scatter, tfe::mpi::send, tfe::mpi::shard;
}  // namespace names_in_tfe_mpi

namespace names_in_tfe_remote {
using tfe::remote::Cluster, tfe::remote::ClusterOptions, tfe::remote::ClusterSpec,
    tfe::remote::Security, tfe::remote::Worker, tfe::remote::WorkerOptions,
    tfe::remote::WorkerStats;
}  // namespace names_in_tfe_remote

namespace names_in_tfe_testing {
using tfe::testing::Actual, tfe::testing::Draw, tfe::testing::Expected, tfe::testing::GoldenOptions,
    tfe::testing::GradientCheckOptions, tfe::testing::NanPolicy, tfe::testing::NonFiniteOptions,
    tfe::testing::NonFiniteScope, tfe::testing::OpCheckOptions, tfe::testing::Outcome,
    tfe::testing::Tolerance, tfe::testing::awkward, tfe::testing::check_close,
    tfe::testing::check_equal, tfe::testing::check_fails, tfe::testing::check_golden,
    tfe::testing::check_gradients, tfe::testing::check_op, tfe::testing::check_shape,
    tfe::testing::counting, tfe::testing::normal, tfe::testing::uniform;
}  // namespace names_in_tfe_testing

namespace enumerators {
inline constexpr std::array unconnected = {tfe::Unconnected::Fail, tfe::Unconnected::Zero};
inline constexpr std::array d_type = {
    tfe::DType::Bool,    tfe::DType::Int8,      tfe::DType::Int16,      tfe::DType::Int32,
    tfe::DType::Int64,   tfe::DType::UInt8,     tfe::DType::UInt16,     tfe::DType::UInt32,
    tfe::DType::UInt64,  tfe::DType::Float16,   tfe::DType::BFloat16,   tfe::DType::Float32,
    tfe::DType::Float64, tfe::DType::Complex64, tfe::DType::Complex128, tfe::DType::Resource,
    tfe::DType::String,  tfe::DType::Variant,   tfe::DType::Invalid};
inline constexpr std::array code = {tfe::Code::Ok,
                                    tfe::Code::Cancelled,
                                    tfe::Code::Unknown,
                                    tfe::Code::InvalidArgument,
                                    tfe::Code::DeadlineExceeded,
                                    tfe::Code::NotFound,
                                    tfe::Code::AlreadyExists,
                                    tfe::Code::PermissionDenied,
                                    tfe::Code::ResourceExhausted,
                                    tfe::Code::FailedPrecondition,
                                    tfe::Code::Aborted,
                                    tfe::Code::OutOfRange,
                                    tfe::Code::Unimplemented,
                                    tfe::Code::Internal,
                                    tfe::Code::Unavailable,
                                    tfe::Code::DataLoss,
                                    tfe::Code::Unauthenticated};
inline constexpr std::array saves = {tfe::Saves::Shapes, tfe::Saves::Inputs, tfe::Saves::Outputs,
                                     tfe::Saves::InputsAndOutputs};
inline constexpr std::array mirror_mode = {tfe::MirrorMode::Reflect, tfe::MirrorMode::Symmetric};
inline constexpr std::array crop_method = {tfe::CropMethod::Bilinear, tfe::CropMethod::Nearest};
inline constexpr std::array diagonal_alignment = {
    tfe::DiagonalAlignment::RightLeft, tfe::DiagonalAlignment::LeftRight,
    tfe::DiagonalAlignment::LeftLeft, tfe::DiagonalAlignment::RightRight};
inline constexpr std::array pixel_grid = {tfe::PixelGrid::HalfPixelCenters,
                                          tfe::PixelGrid::AlignCorners, tfe::PixelGrid::TopLeft};
inline constexpr std::array padding = {tfe::Padding::Valid, tfe::Padding::Same,
                                       tfe::Padding::Explicit};
inline constexpr std::array data_format = {tfe::DataFormat::NHWC, tfe::DataFormat::NCHW,
                                           tfe::DataFormat::NDHWC, tfe::DataFormat::NCDHW};
inline constexpr std::array placement_policy = {
    tfe::PlacementPolicy::Explicit, tfe::PlacementPolicy::Warn, tfe::PlacementPolicy::Silent,
    tfe::PlacementPolicy::SilentForInt32};
inline constexpr std::array reduction = {tfe::mpi::Reduction::Sum, tfe::mpi::Reduction::Mean,
                                         tfe::mpi::Reduction::Min, tfe::mpi::Reduction::Max};
inline constexpr std::array nan_policy = {tfe::testing::NanPolicy::MatchesNan,
                                          tfe::testing::NanPolicy::Fails};
}  // namespace enumerators

namespace members {

template <class Class>
struct Of;

template <>
struct Of<tfe::Adam<float>> : tfe::Adam<float> {
  using Adam::Gradients, Adam::Options, Adam::apply, Adam::learning_rate, Adam::set_learning_rate,
      Adam::steps, Adam::variables, Adam::visit_state;
};
template <>
struct Of<tfe::Allocator> : tfe::Allocator {
  using Allocator::alignment, Allocator::allocate, Allocator::deallocate;
};
template <>
struct Of<tfe::AnyTensor> : tfe::AnyTensor {
  using AnyTensor::device_name, AnyTensor::dim, AnyTensor::dtype, AnyTensor::is_null,
      AnyTensor::rank, AnyTensor::shape, AnyTensor::size;
};
template <>
struct Of<tfe::AnyView> : tfe::AnyView {
  using AnyView::as, AnyView::dtype, AnyView::shape, AnyView::size, AnyView::tensor;
};
template <>
struct Of<tfe::AttrValue> : tfe::AttrValue {
  using AttrValue::Item, AttrValue::is_list, AttrValue::items, AttrValue::kind, AttrValue::list_of;
};
template <>
struct Of<tfe::Axes> : tfe::Axes {
  using Axes::all, Axes::contains, Axes::is_all, Axes::list;
};
template <>
struct Of<tfe::Backward<tfe::TensorHandle<float>>> : tfe::Backward<tfe::TensorHandle<float>> {
  using Backward::any_dy, Backward::any_input, Backward::device, Backward::dy, Backward::has_dy,
      Backward::input, Backward::input_shape, Backward::num_inputs, Backward::num_outputs,
      Backward::output, Backward::output_shape, Backward::shape, Backward::take_dy,
      Backward::unbroadcast, Backward::wants, Backward::wrt;
};
template <>
struct Of<tfe::BlockCache> : tfe::BlockCache {
  using BlockCache::Fetcher, BlockCache::check_signature, BlockCache::flush, BlockCache::read,
      BlockCache::remove_file, BlockCache::stored_bytes;
};
template <>
struct Of<tfe::CancellationCallback> : tfe::CancellationCallback {
  using CancellationCallback::deregister, CancellationCallback::id,
      CancellationCallback::try_deregister;
};
template <>
struct Of<tfe::CancellationManager> : tfe::CancellationManager {
  using CancellationManager::cancel, CancellationManager::cancel_after,
      CancellationManager::cancel_at, CancellationManager::is_cancelled,
      CancellationManager::is_cancelling, CancellationManager::on_cancel,
      CancellationManager::reason, CancellationManager::token;
};
template <>
struct Of<tfe::Checkpoint> : tfe::Checkpoint {
  using Checkpoint::add, Checkpoint::restore, Checkpoint::save;
};
template <>
struct Of<tfe::ConcreteFunction> : tfe::ConcreteFunction {
  using ConcreteFunction::inputs, ConcreteFunction::outputs;
};
template <>
struct Of<tfe::Context<tfe::Cpu>> : tfe::Context<tfe::Cpu> {
  using Context::add_device, Context::cache_stats, Context::clear_caches, Context::device,
      Context::devices, Context::memory_stats, Context::reset_peak_memory, Context::runtime,
      Context::status, Context::threads;
};
template <>
struct Of<tfe::CustomCall> : tfe::CustomCall {
  using CustomCall::inputs, CustomCall::location, CustomCall::op_name, CustomCall::run_on,
      CustomCall::step_id;
};
template <>
struct Of<tfe::CustomDevice> : tfe::CustomDevice {
  using CustomDevice::copy_in, CustomDevice::copy_out, CustomDevice::execute, CustomDevice::pack;
};
template <>
struct Of<tfe::DeviceRef<tfe::Cpu>> : tfe::DeviceRef<tfe::Cpu> {
  using DeviceRef::name;
};
template <>
struct Of<tfe::DynamicOp> : tfe::DynamicOp {
  using DynamicOp::add_attrs, DynamicOp::add_input, DynamicOp::add_input_list, DynamicOp::create,
      DynamicOp::execute, DynamicOp::input_length, DynamicOp::input_names, DynamicOp::name,
      DynamicOp::reset, DynamicOp::set_attr, DynamicOp::set_device, DynamicOp::set_step_id,
      DynamicOp::set_stop_token;
};
template <>
struct Of<tfe::Error> : tfe::Error {
  using Error::at, Error::code, Error::location, Error::message, Error::op, Error::to_string;
};
template <>
struct Of<tfe::Executor> : tfe::Executor {
  using Executor::clear_error, Executor::in_flight, Executor::is_async, Executor::status,
      Executor::wait, Executor::wait_for, Executor::wait_until;
};
template <>
struct Of<tfe::FifoQueue<float>> : tfe::FifoQueue<float> {
  using FifoQueue::close, FifoQueue::dequeue, FifoQueue::dequeue_many, FifoQueue::dequeue_up_to,
      FifoQueue::enqueue, FifoQueue::enqueue_many, FifoQueue::is_closed, FifoQueue::resource,
      FifoQueue::size, FifoQueue::value_type;
};
template <>
struct Of<tfe::FileSystem> : tfe::FileSystem {
  using FileSystem::open;
};
template <>
struct Of<tfe::ForwardAccumulator> : tfe::ForwardAccumulator {
  using ForwardAccumulator::jvp, ForwardAccumulator::pause, ForwardAccumulator::watch;
};
template <>
struct Of<tfe::FunctionRegistry> : tfe::FunctionRegistry {
  using FunctionRegistry::add, FunctionRegistry::contains, FunctionRegistry::op,
      FunctionRegistry::remove, FunctionRegistry::table;
};
template <>
struct Of<tfe::GradientTape> : tfe::GradientTape {
  using GradientTape::gradient, GradientTape::pause, GradientTape::reset, GradientTape::watch;
};
template <>
struct Of<tfe::GraphDef> : tfe::GraphDef {
  using GraphDef::load, GraphDef::node_names, GraphDef::parse;
};
template <>
struct Of<tfe::IndexView> : tfe::IndexView {
  using IndexView::data, IndexView::dtype, IndexView::shape, IndexView::size;
};
template <>
struct Of<tfe::Ints> : tfe::Ints {
  using Ints::to_string;
};
template <>
struct Of<tfe::KernelContext> : tfe::KernelContext {
  using KernelContext::check_stop, KernelContext::parallel_for, KernelContext::step_id,
      KernelContext::stop_requested, KernelContext::threads, KernelContext::uninterruptible;
};
template <>
struct Of<tfe::ModelSignature> : tfe::ModelSignature {
  using ModelSignature::inputs, ModelSignature::name, ModelSignature::outputs;
};
template <>
struct Of<tfe::NamedTensors> : tfe::NamedTensors {
  using NamedTensors::add, NamedTensors::begin, NamedTensors::contains, NamedTensors::empty,
      NamedTensors::end, NamedTensors::get, NamedTensors::size;
};
template <>
struct Of<tfe::Op<tfe::ops::Neg>> : tfe::Op<tfe::ops::Neg> {
  using Op::Attrs, Op::attrs, Op::create, Op::set_device, Op::set_step_id, Op::set_stop_token;
};
template <>
struct Of<tfe::OpTable> : tfe::OpTable {
  using OpTable::add, OpTable::add_for, OpTable::contains, OpTable::names;
};
template <>
struct Of<tfe::Output<float>> : tfe::Output<float> {
  using Output::allocate, Output::set_resource, Output::shape, Output::share;
};
template <>
struct Of<tfe::RandomAccessFile> : tfe::RandomAccessFile {
  using RandomAccessFile::read_at, RandomAccessFile::signature, RandomAccessFile::size;
};
template <>
struct Of<tfe::Rendezvous> : tfe::Rendezvous {
  using Rendezvous::id, Rendezvous::receive, Rendezvous::send;
};
template <>
struct Of<tfe::ResourceManager> : tfe::ResourceManager {
  using ResourceManager::cleanup, ResourceManager::create, ResourceManager::lookup,
      ResourceManager::lookup_or_create, ResourceManager::remove;
};
template <>
struct Of<tfe::SavedModel> : tfe::SavedModel {
  using SavedModel::load, SavedModel::load_embedded, SavedModel::run, SavedModel::save,
      SavedModel::signature, SavedModel::signature_names, SavedModel::trainable_variables,
      SavedModel::variable, SavedModel::variables;
};
template <>
struct Of<tfe::Session> : tfe::Session {
  using Session::close, Session::create, Session::dequeue_named_tensor,
      Session::enqueue_named_tensor, Session::extend, Session::graph, Session::import_graph,
      Session::load, Session::run;
};
template <>
struct Of<tfe::Sgd<float>> : tfe::Sgd<float> {
  using Sgd::Gradients, Sgd::Options, Sgd::apply, Sgd::learning_rate, Sgd::set_learning_rate,
      Sgd::steps, Sgd::variables, Sgd::visit_state;
};
template <>
struct Of<tfe::Shape> : tfe::Shape {
  using Shape::begin, Shape::end, Shape::has_rank, Shape::is_known, Shape::max_rank,
      Shape::num_elements, Shape::push_back, Shape::rank, Shape::sizes, Shape::to_string,
      Shape::unknown, Shape::unknown_rank;
};
template <>
struct Of<tfe::Step> : tfe::Step {
  using Step::abort, Step::end, Step::id, Step::receive, Step::rendezvous, Step::send;
};
template <>
struct Of<tfe::TensorHandle<float>> : tfe::TensorHandle<float> {
  using TensorHandle::device_name, TensorHandle::device_type, TensorHandle::dim,
      TensorHandle::dtype, TensorHandle::erased, TensorHandle::is_null, TensorHandle::rank,
      TensorHandle::shape, TensorHandle::size, TensorHandle::value_type;
};
template <>
struct Of<tfe::Values<float>> : tfe::Values<float> {
  using Values::begin, Values::data, Values::empty, Values::end, Values::shape, Values::size,
      Values::value_type;
};
template <>
struct Of<tfe::Variable<float>> : tfe::Variable<float> {
  using Variable::assign, Variable::assign_add, Variable::assign_sub, Variable::device_type,
      Variable::read, Variable::resource, Variable::shape, Variable::value_type;
};
template <>
struct Of<tfe::View<float>> : tfe::View<float> {
  using View::begin, View::data, View::end, View::rank, View::shape, View::size, View::span,
      View::tensor, View::value_type;
};
template <>
struct Of<tfe::WorkerPool> : tfe::WorkerPool {
  using WorkerPool::schedule;
};
template <>
struct Of<tfe::monitoring::Buckets> : tfe::monitoring::Buckets {
  using Buckets::exponential, Buckets::limits;
};
template <>
struct Of<tfe::monitoring::CounterCell> : tfe::monitoring::CounterCell {
  using CounterCell::add, CounterCell::increment, CounterCell::value;
};
template <>
struct Of<tfe::monitoring::GaugeCell<double>> : tfe::monitoring::GaugeCell<double> {
  using GaugeCell::set, GaugeCell::value;
};
template <>
struct Of<tfe::monitoring::Metric<tfe::monitoring::CounterCell>>
    : tfe::monitoring::Metric<tfe::monitoring::CounterCell> {
  using Metric::cell;
};
template <>
struct Of<tfe::monitoring::Profiler> : tfe::monitoring::Profiler {
  using Profiler::dropped_events, Profiler::rows, Profiler::save_trace, Profiler::stop,
      Profiler::table, Profiler::trace;
};
template <>
struct Of<tfe::monitoring::SamplerCell> : tfe::monitoring::SamplerCell {
  using SamplerCell::add, SamplerCell::value;
};
template <>
struct Of<tfe::mpi::Cluster> : tfe::mpi::Cluster {
  using Cluster::abort, Cluster::adopt, Cluster::erase, Cluster::get, Cluster::meet, Cluster::rank,
      Cluster::set, Cluster::set_timeout, Cluster::size, Cluster::start, Cluster::status;
};
template <>
struct Of<tfe::remote::Cluster> : tfe::remote::Cluster {
  using Cluster::check_alive, Cluster::connect, Cluster::disconnect, Cluster::reconnect,
      Cluster::stats, Cluster::update, Cluster::wait;
};
template <>
struct Of<tfe::remote::Worker> : tfe::remote::Worker {
  using Worker::address, Worker::device, Worker::start, Worker::stats, Worker::stop;
};
template <>
struct Of<tfe::testing::Actual> : tfe::testing::Actual {
  using Actual::fetch;
};
template <>
struct Of<tfe::testing::Expected> : tfe::testing::Expected {
  using Expected::dtype, Expected::fits_any_shape, Expected::has_bytes_of, Expected::shape,
      Expected::status;
};
template <>
struct Of<tfe::testing::NonFiniteScope> : tfe::testing::NonFiniteScope {
  using NonFiniteScope::status;
};
template <>
struct Of<tfe::testing::Outcome> : tfe::testing::Outcome {
  using Outcome::status;
};
template <>
struct Of<tfe::Cpu> : tfe::Cpu {
  using Cpu::name;
};
template <>
struct Of<tfe::Cuda> : tfe::Cuda {
  using Cuda::name;
};
template <>
struct Of<tfe::CustomTensor> : tfe::CustomTensor {
  using CustomTensor::dtype, CustomTensor::shape, CustomTensor::parts;
};
template <>
struct Of<tfe::DTypeSet> : tfe::DTypeSet {
  using DTypeSet::contains, DTypeSet::bits;
};
template <>
struct Of<tfe::DepthHeightWidth> : tfe::DepthHeightWidth {
  using DepthHeightWidth::depth, DepthHeightWidth::height, DepthHeightWidth::width;
};
template <>
struct Of<tfe::Elementwise> : tfe::Elementwise {
  using Elementwise::in_place;
};
template <>
struct Of<tfe::ExportedFunction> : tfe::ExportedFunction {
  using ExportedFunction::function, ExportedFunction::inputs, ExportedFunction::outputs;
};
template <>
struct Of<tfe::ExportedVariable> : tfe::ExportedVariable {
  using ExportedVariable::name, ExportedVariable::resource;
};
template <>
struct Of<tfe::GraphPasses> : tfe::GraphPasses {
  using GraphPasses::none;
};
template <>
struct Of<tfe::HeightWidth> : tfe::HeightWidth {
  using HeightWidth::height, HeightWidth::width;
};
template <>
struct Of<tfe::ModelVariable> : tfe::ModelVariable {
  using ModelVariable::as;
};
template <>
struct Of<tfe::Plugin> : tfe::Plugin {
  using Plugin::name;
};
template <>
struct Of<tfe::ResourceName> : tfe::ResourceName {
  using ResourceName::describe, ResourceName::name, ResourceName::container;
};

}  // namespace members

namespace options {

inline tfe::AdamOptions again(const tfe::AdamOptions& o) {
  return {
      .learning_rate = o.learning_rate, .beta1 = o.beta1, .beta2 = o.beta2, .epsilon = o.epsilon};
}
inline tfe::ArgReduceOptions again(const tfe::ArgReduceOptions& o) { return {.axis = o.axis}; }
inline tfe::AttentionOptions again(const tfe::AttentionOptions& o) { return {.scale = o.scale}; }
inline tfe::BatchNormOptions again(const tfe::BatchNormOptions& o) {
  return {.is_training = o.is_training,
          .epsilon = o.epsilon,
          .exponential_avg_factor = o.exponential_avg_factor,
          .data_format = o.data_format};
}
inline tfe::BiasOptions again(const tfe::BiasOptions& o) { return {.data_format = o.data_format}; }
inline tfe::BincountOptions again(const tfe::BincountOptions& o) {
  return {.binary_output = o.binary_output};
}
inline tfe::BlockCacheOptions again(const tfe::BlockCacheOptions& o) {
  return {.block_size = o.block_size,
          .max_bytes = o.max_bytes,
          .staleness = o.staleness,
          .clock = o.clock};
}
inline tfe::CacheStats again(const tfe::CacheStats& o) {
  return {.pooled_bytes = o.pooled_bytes, .step_rendezvous = o.step_rendezvous};
}
inline tfe::ConcatOptions again(const tfe::ConcatOptions& o) { return {.axis = o.axis}; }
inline tfe::ContextOptions again(const tfe::ContextOptions& o) {
  return {.threads = o.threads,
          .cpu_devices = o.cpu_devices,
          .placement = o.placement,
          .soft_placement = o.soft_placement,
          .track_memory = o.track_memory,
          .memory_limit = o.memory_limit,
          .allocator = o.allocator,
          .thread_pool = o.thread_pool,
          .cuda = o.cuda};
}
inline tfe::Conv2DOptions again(const tfe::Conv2DOptions& o) {
  return {.strides = o.strides,
          .padding = o.padding,
          .explicit_paddings = o.explicit_paddings,
          .dilations = o.dilations,
          .data_format = o.data_format};
}
inline tfe::Conv2DTransposeOptions again(const tfe::Conv2DTransposeOptions& o) {
  return {.strides = o.strides,
          .padding = o.padding,
          .explicit_paddings = o.explicit_paddings,
          .dilations = o.dilations,
          .data_format = o.data_format,
          .groups = o.groups,
          .output_size = o.output_size};
}
inline tfe::Conv3DOptions again(const tfe::Conv3DOptions& o) {
  return {.strides = o.strides,
          .padding = o.padding,
          .dilations = o.dilations,
          .data_format = o.data_format};
}
inline tfe::CropOptions again(const tfe::CropOptions& o) {
  return {.method = o.method, .extrapolation_value = o.extrapolation_value};
}
inline tfe::CudaOptions again(const tfe::CudaOptions& o) {
  return {.allow_tf32 = o.allow_tf32, .synchronous = o.synchronous};
}
inline tfe::DepthBlockOptions again(const tfe::DepthBlockOptions& o) {
  return {.data_format = o.data_format};
}
inline tfe::DestroyOptions again(const tfe::DestroyOptions& o) {
  return {.ignore_lookup_error = o.ignore_lookup_error};
}
inline tfe::DeviceInfo again(const tfe::DeviceInfo& o) {
  return {.name = o.name, .type = o.type, .index = o.index};
}
inline tfe::DropoutOptions again(const tfe::DropoutOptions& o) { return {.seed = o.seed}; }
inline tfe::EmbeddedFile again(const tfe::EmbeddedFile& o) {
  return {.name = o.name, .bytes = o.bytes};
}
inline tfe::ExecutorOptions again(const tfe::ExecutorOptions& o) {
  return {.async = o.async, .max_in_flight = o.max_in_flight};
}
inline tfe::ExportOptions again(const tfe::ExportOptions& o) {
  return {.variables = o.variables, .custom_ops = o.custom_ops};
}
inline tfe::FftNOptions again(const tfe::FftNOptions& o) { return {.lengths = o.lengths}; }
inline tfe::FftOptions again(const tfe::FftOptions& o) {
  return {.length = o.length, .axis = o.axis};
}
inline tfe::FunctionName again(const tfe::FunctionName& o) { return {.name = o.name}; }
inline tfe::FunctionOptions again(const tfe::FunctionOptions& o) {
  return {.name = o.name, .signature = o.signature, .max_traces = o.max_traces, .passes = o.passes};
}
inline tfe::GatherOptions again(const tfe::GatherOptions& o) {
  return {.axis = o.axis, .batch_dims = o.batch_dims};
}
inline tfe::GeluOptions again(const tfe::GeluOptions& o) { return {.approximate = o.approximate}; }
inline tfe::GradientOptions again(const tfe::GradientOptions& o) {
  return {.seeds = o.seeds, .unconnected = o.unconnected};
}
inline tfe::GraphPasses again(const tfe::GraphPasses& o) {
  return {.fold_constants = o.fold_constants,
          .freeze_variables = o.freeze_variables,
          .share_subexpressions = o.share_subexpressions,
          .fuse = o.fuse};
}
inline tfe::HttpOptions again(const tfe::HttpOptions& o) {
  return {.cache = o.cache,
          .timeout = o.timeout,
          .attempts = o.attempts,
          .retry_delay = o.retry_delay,
          .max_download_bytes = o.max_download_bytes,
          .bearer_token = o.bearer_token,
          .ca_file = o.ca_file,
          .proxy = o.proxy};
}
inline tfe::ImportOptions again(const tfe::ImportOptions& o) {
  return {.prefix = o.prefix,
          .uniquify = o.uniquify,
          .input_map = o.input_map,
          .control_dependencies = o.control_dependencies,
          .return_tensors = o.return_tensors,
          .validate_colocation = o.validate_colocation,
          .allow_unknown_ops = o.allow_unknown_ops};
}
inline tfe::ImportResult again(const tfe::ImportResult& o) {
  return {.return_tensors = o.return_tensors, .unused_input_map_keys = o.unused_input_map_keys};
}
inline tfe::JacobianOptions again(const tfe::JacobianOptions& o) { return {.forward = o.forward}; }
inline tfe::JvpOptions again(const tfe::JvpOptions& o) { return {.unconnected = o.unconnected}; }
inline tfe::LayerNormOptions again(const tfe::LayerNormOptions& o) {
  return {.epsilon = o.epsilon};
}
inline tfe::LeakyReluOptions again(const tfe::LeakyReluOptions& o) { return {.alpha = o.alpha}; }
inline tfe::LeastSquaresOptions again(const tfe::LeastSquaresOptions& o) {
  return {.l2_regularizer = o.l2_regularizer, .fast = o.fast};
}
inline tfe::LoadNpzOptions again(const tfe::LoadNpzOptions& o) {
  return {.max_bytes = o.max_bytes};
}
inline tfe::LoadSafetensorsOptions again(const tfe::LoadSafetensorsOptions& o) {
  return {.map = o.map, .only = o.only};
}
inline tfe::LocalResponseOptions again(const tfe::LocalResponseOptions& o) {
  return {.depth_radius = o.depth_radius, .bias = o.bias, .alpha = o.alpha, .beta = o.beta};
}
inline tfe::MatMulOptions again(const tfe::MatMulOptions& o) {
  return {.transpose_a = o.transpose_a, .transpose_b = o.transpose_b};
}
inline tfe::MemoryStats again(const tfe::MemoryStats& o) {
  return {.bytes_in_use = o.bytes_in_use,
          .peak_bytes = o.peak_bytes,
          .allocations = o.allocations,
          .refusals = o.refusals};
}
inline tfe::MirrorPadOptions again(const tfe::MirrorPadOptions& o) { return {.mode = o.mode}; }
inline tfe::ModelOptions again(const tfe::ModelOptions& o) {
  return {.tags = o.tags,
          .signature = o.signature,
          .device = o.device,
          .passes = o.passes,
          .follow_links = o.follow_links};
}
inline tfe::ModelVariable again(const tfe::ModelVariable& o) {
  return {.name = o.name,
          .dtype = o.dtype,
          .shape = o.shape,
          .trainable = o.trainable,
          .resource = o.resource};
}
inline tfe::NonMaxSuppressionOptions again(const tfe::NonMaxSuppressionOptions& o) {
  return {.max_output_size = o.max_output_size,
          .iou_threshold = o.iou_threshold,
          .score_threshold = o.score_threshold};
}
inline tfe::OneHotOptions again(const tfe::OneHotOptions& o) { return {.axis = o.axis}; }
inline tfe::ParallelOptions again(const tfe::ParallelOptions& o) { return {.name = o.name}; }
inline tfe::PatchOptions again(const tfe::PatchOptions& o) {
  return {.strides = o.strides, .padding = o.padding, .dilations = o.dilations};
}
inline tfe::PluginInfo again(const tfe::PluginInfo& o) {
  return {.type = o.type, .devices = o.devices, .ops = o.ops};
}
inline tfe::Pool3DOptions again(const tfe::Pool3DOptions& o) {
  return {
      .window = o.window, .strides = o.strides, .padding = o.padding, .data_format = o.data_format};
}
inline tfe::PoolOptions again(const tfe::PoolOptions& o) {
  return {.window = o.window,
          .strides = o.strides,
          .padding = o.padding,
          .explicit_paddings = o.explicit_paddings,
          .data_format = o.data_format};
}
inline tfe::QrOptions again(const tfe::QrOptions& o) { return {.full_matrices = o.full_matrices}; }
inline tfe::QueueCloseOptions again(const tfe::QueueCloseOptions& o) {
  return {.cancel_pending_enqueues = o.cancel_pending_enqueues};
}
inline tfe::QueueOptions again(const tfe::QueueOptions& o) {
  return {.capacity = o.capacity, .shapes = o.shapes, .name = o.name};
}
inline tfe::RandomIntegerOptions again(const tfe::RandomIntegerOptions& o) {
  return {.low = o.low, .high = o.high, .seed = o.seed};
}
inline tfe::RandomNormalOptions again(const tfe::RandomNormalOptions& o) {
  return {.mean = o.mean, .stddev = o.stddev, .seed = o.seed};
}
inline tfe::RandomUniformOptions again(const tfe::RandomUniformOptions& o) {
  return {.low = o.low, .high = o.high, .seed = o.seed};
}
inline tfe::ReduceOptions again(const tfe::ReduceOptions& o) {
  return {.axes = o.axes, .keep_dims = o.keep_dims};
}
inline tfe::ResizeOptions again(const tfe::ResizeOptions& o) { return {.grid = o.grid}; }
inline tfe::ReverseSequenceOptions again(const tfe::ReverseSequenceOptions& o) {
  return {.sequence_axis = o.sequence_axis, .batch_axis = o.batch_axis};
}
inline tfe::RunOptions again(const tfe::RunOptions& o) {
  return {.stop_token = o.stop_token, .timeout = o.timeout};
}
inline tfe::RuntimeInfo again(const tfe::RuntimeInfo& o) {
  return {.device_types = o.device_types, .precompiled = o.precompiled};
}
inline tfe::Safetensors again(const tfe::Safetensors& o) {
  return {.tensors = o.tensors, .metadata = o.metadata};
}
inline tfe::SaveNpzOptions again(const tfe::SaveNpzOptions& o) { return {.compress = o.compress}; }
inline tfe::ScanOptions again(const tfe::ScanOptions& o) {
  return {.axis = o.axis, .exclusive = o.exclusive, .reverse = o.reverse};
}
inline tfe::SearchSortedOptions again(const tfe::SearchSortedOptions& o) {
  return {.right = o.right};
}
inline tfe::SessionOptions again(const tfe::SessionOptions& o) {
  return {.device = o.device,
          .passes = o.passes,
          .folder = o.folder,
          .follow_links = o.follow_links,
          .timeout = o.timeout,
          .cached_programs = o.cached_programs};
}
inline tfe::SgdOptions again(const tfe::SgdOptions& o) {
  return {.learning_rate = o.learning_rate, .momentum = o.momentum, .nesterov = o.nesterov};
}
inline tfe::SignatureTensor again(const tfe::SignatureTensor& o) {
  return {.name = o.name, .dtype = o.dtype, .shape = o.shape, .has_default = o.has_default};
}
inline tfe::Slice again(const tfe::Slice& o) {
  return {.start = o.start, .stop = o.stop, .step = o.step};
}
inline tfe::SolveOptions again(const tfe::SolveOptions& o) { return {.adjoint = o.adjoint}; }
inline tfe::SortOptions again(const tfe::SortOptions& o) {
  return {.axis = o.axis, .descending = o.descending};
}
inline tfe::SparseToDenseOptions again(const tfe::SparseToDenseOptions& o) {
  return {.validate_indices = o.validate_indices};
}
inline tfe::SplitOptions again(const tfe::SplitOptions& o) { return {.axis = o.axis}; }
inline tfe::StackOptions again(const tfe::StackOptions& o) { return {.axis = o.axis}; }
inline tfe::StepOptions again(const tfe::StepOptions& o) { return {.id = o.id}; }
inline tfe::SvdOptions again(const tfe::SvdOptions& o) {
  return {.full_matrices = o.full_matrices};
}
inline tfe::TapeOptions again(const tfe::TapeOptions& o) {
  return {.persistent = o.persistent, .watch_variables = o.watch_variables};
}
inline tfe::TensorSpec again(const tfe::TensorSpec& o) {
  return {.dtype = o.dtype, .shape = o.shape, .name = o.name};
}
inline tfe::TriangularSolveOptions again(const tfe::TriangularSolveOptions& o) {
  return {.lower = o.lower, .adjoint = o.adjoint};
}
inline tfe::ValueAndGradient<int, int> again(const tfe::ValueAndGradient<int, int>& o) {
  return {.value = o.value, .gradient = o.gradient};
}
inline tfe::ValueAndTangent<int> again(const tfe::ValueAndTangent<int>& o) {
  return {.value = o.value, .tangent = o.tangent};
}
inline tfe::VarianceOptions again(const tfe::VarianceOptions& o) {
  return {.axes = o.axes, .keep_dims = o.keep_dims, .correction = o.correction};
}
inline tfe::cuda::Properties again(const tfe::cuda::Properties& o) {
  return {.name = o.name,
          .capability = o.capability,
          .multiprocessors = o.multiprocessors,
          .memory_bytes = o.memory_bytes};
}
inline tfe::monitoring::Histogram again(const tfe::monitoring::Histogram& o) {
  return {.count = o.count,
          .sum = o.sum,
          .sum_of_squares = o.sum_of_squares,
          .minimum = o.minimum,
          .maximum = o.maximum,
          .limits = o.limits,
          .buckets = o.buckets};
}
inline tfe::monitoring::ProfileRow again(const tfe::monitoring::ProfileRow& o) {
  return {.op = o.op,
          .derivative_of = o.derivative_of,
          .file = o.file,
          .line = o.line,
          .calls = o.calls,
          .failures = o.failures,
          .output_bytes = o.output_bytes,
          .time = o.time,
          .device = o.device};
}
inline tfe::monitoring::ProfilerOptions again(const tfe::monitoring::ProfilerOptions& o) {
  return {.max_events = o.max_events, .max_rows = o.max_rows};
}
inline tfe::mpi::AverageOptions again(const tfe::mpi::AverageOptions& o) {
  return {.bucket_bytes = o.bucket_bytes};
}
inline tfe::mpi::ClusterOptions again(const tfe::mpi::ClusterOptions& o) {
  return {.timeout = o.timeout};
}
inline tfe::remote::ClusterOptions again(const tfe::remote::ClusterOptions& o) {
  return {.timeout = o.timeout, .wait_limit = o.wait_limit, .security = o.security};
}
inline tfe::remote::Security again(const tfe::remote::Security& o) {
  return {.certificate_file = o.certificate_file,
          .key_file = o.key_file,
          .authority_file = o.authority_file,
          .token = o.token,
          .insecure = o.insecure};
}
inline tfe::remote::WorkerOptions again(const tfe::remote::WorkerOptions& o) {
  return {.address = o.address,
          .threads = o.threads,
          .cpu_devices = o.cpu_devices,
          .memory_limit = o.memory_limit,
          .client_timeout = o.client_timeout,
          .security = o.security};
}
inline tfe::remote::WorkerStats again(const tfe::remote::WorkerStats& o) {
  return {.clients = o.clients,
          .handles = o.handles,
          .bytes_in_use = o.bytes_in_use,
          .memory_limit = o.memory_limit};
}
inline tfe::testing::Draw again(const tfe::testing::Draw& o) {
  return {.low = o.low, .high = o.high, .seed = o.seed};
}
inline tfe::testing::GoldenOptions again(const tfe::testing::GoldenOptions& o) {
  return {.tolerance = o.tolerance, .update = o.update};
}
inline tfe::testing::GradientCheckOptions again(const tfe::testing::GradientCheckOptions& o) {
  return {.order = o.order,
          .forward = o.forward,
          .rtol = o.rtol,
          .atol = o.atol,
          .samples = o.samples,
          .seed = o.seed};
}
inline tfe::testing::NonFiniteOptions again(const tfe::testing::NonFiniteOptions& o) {
  return {.infinities = o.infinities};
}
inline tfe::testing::OpCheckOptions<tfe::NoAttrs> again(
    const tfe::testing::OpCheckOptions<tfe::NoAttrs>& o) {
  return {.attrs = o.attrs,
          .low = o.low,
          .high = o.high,
          .index_limit = o.index_limit,
          .seed = o.seed,
          .shapes = o.shapes,
          .reference = o.reference,
          .tolerance = o.tolerance,
          .gradient_order = o.gradient_order};
}
inline tfe::testing::Tolerance again(const tfe::testing::Tolerance& o) {
  return {.rtol = o.rtol, .atol = o.atol, .ulps = o.ulps, .nan = o.nan, .same_dtype = o.same_dtype};
}

}  // namespace options
