#pragma once

#include <memory>
#include <utility>

#include "tfe/runtime/borrowed_crew.hpp"
#include "tfe/runtime/crew.hpp"
#include "tfe/runtime/thread_pool.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED ThreadPool::ThreadPool(int threads, std::shared_ptr<WorkerPool> lender)
    : threads_(threads), crew_(new Crew(threads - 1, nullptr)) {
  if (lender) borrowed_ = std::make_unique<BorrowedCrew>(threads - 1, std::move(lender));
}

TFE_DETAIL_LINKED ThreadPool::~ThreadPool() {
  close();
  if (Crew* crew = crew_.load(); crew->survives()) delete crew;
}

TFE_DETAIL_LINKED void ThreadPool::run(Job& job) {
  if (threads_ == 1 || closed_.load(std::memory_order_relaxed)) {
    job.work();
  } else if (borrowed_) {
    borrowed_->run(job);
  } else {
    crew().run(job);
  }
}

TFE_DETAIL_LINKED void ThreadPool::run_on_each(Job& job) {
  if (closed_.load()) {
    job.work();
  } else {
    crew().run_on_each(job);
  }
}

TFE_DETAIL_LINKED void ThreadPool::close() {
  if (closed_.exchange(true)) return;
  crew().dismiss();
  if (borrowed_) borrowed_->dismiss();
}

TFE_DETAIL_LINKED Crew& ThreadPool::crew() {
  Crew* current = crew_.load(std::memory_order_acquire);
  if (current->survives()) [[likely]]
    return *current;
  auto* fresh = new Crew(threads_ - 1, current);
  if (crew_.compare_exchange_strong(current, fresh)) return *fresh;
  delete fresh;
  return *current;
}

}  // namespace tfe::detail
