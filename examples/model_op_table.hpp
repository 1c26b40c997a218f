// Written by `tfe ops`: the ops and dtypes that one model needs.

#pragma once

#include <tfe/graph.hpp>
#include <tfe/graph_ops.hpp>

inline tfe::OpTable model_op_table() {
  using enum tfe::DType;
  tfe::OpTable table;
  table.add_for<tfe::ops::AddV2, tfe::DTypeSet{Int64}>();
  table.add<tfe::ops::AssignVariableOpStrings>();
  table.add_for<tfe::ops::AssignVariableOp, tfe::DTypeSet{Int64, Float32}>();
  table.add_for<tfe::ops::Cast, tfe::DTypeSet{Bool, Int32, Int64, Float32, Float64}>();
  table.add_for<tfe::ops::ConcatV2, tfe::DTypeSet{Bool, Int32, Int64, Float32}>();
  table.add_for<tfe::ops::GatherV2, tfe::DTypeSet{Bool, Int32, Int64, Float32}>();
  table.add_for<tfe::ops::GreaterEqual, tfe::DTypeSet{Int64}>();
  table.add<tfe::ops::HashTableV2>();
  table.add<tfe::ops::InitializeTableFromTextFileV2>();
  table.add<tfe::ops::LookupTableFindV2>();
  table.add<tfe::ops::LookupTableSizeV2>();
  table.add_for<tfe::ops::NotEqual, tfe::DTypeSet{Int64}>();
  table.add_for<tfe::ops::Pack, tfe::DTypeSet{Int32, Int64}>();
  table.add_for<tfe::ops::Prod, tfe::DTypeSet{Int64}>();
  table.add<tfe::ops::ReadVariableOpStrings>();
  table.add_for<tfe::ops::Div, tfe::DTypeSet{Int32, Int64, Float32}>("RealDiv");
  table.add_for<tfe::ops::Reshape, tfe::DTypeSet{Bool, Int32, Int64, Float32}>();
  table.add_for<tfe::ops::ResourceGather, tfe::DTypeSet{Float32}>();
  table.add<tfe::ops::RestoreV2>();
  table.add_for<tfe::ops::Select, tfe::DTypeSet{Float32}>();
  table.add_for<tfe::ops::SelectV2, tfe::DTypeSet{Int64}>();
  table.add_for<tfe::ops::ShapeOf, tfe::DTypeSet{Float32}>();
  table.add_for<tfe::ops::Slice, tfe::DTypeSet{Int32, Int64}>();
  table.add<tfe::ops::SparseFillEmptyRows>();
  table.add<tfe::ops::SparseReshape>();
  table.add<tfe::ops::SparseSegmentSqrtN>();
  table.add<tfe::ops::StaticRegexReplace>();
  table.add_for<tfe::ops::StridedSlice, tfe::DTypeSet{Int32, Int64}>();
  table.add<tfe::ops::StringLower>();
  table.add<tfe::ops::StringSplit>();
  table.add<tfe::ops::StringToHashBucketFast>();
  table.add_for<tfe::ops::Tile, tfe::DTypeSet{Bool}>();
  table.add_for<tfe::ops::Unique, tfe::DTypeSet{Int64}>();
  table.add_for<tfe::ops::UnsortedSegmentSum, tfe::DTypeSet{Int32, Int64, Float32}>();
  table.add<tfe::ops::VarHandleOp>();
  table.add_for<tfe::ops::Where, tfe::DTypeSet{Bool, Int32, Int64, Float32, Complex64}>();
  table.add_for<tfe::ops::ZerosLike, tfe::DTypeSet{Float32}>();
  return table;
}
