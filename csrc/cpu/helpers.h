// The process's pool of helper threads, and a caller's way to share work with them.
//
// Note [Helpers]
// On a busy machine a thread may get no core for milliseconds, so nothing here waits for a helper to turn up. Work is
// offered as small tasks, which the caller and the helpers claim one at a time, and the caller waits only for those
// that are claimed already. No lock is held while a task is claimed or runs.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace gemscopy::cpu {

struct Board;

// Only the thread that has made a team may call it.
class Team {
 public:
  static constexpr int kMostThreads = 64, kBatches = 17;
  using Task = std::function<void(int batch, int index)>;

  // `threads` counts the caller. Helpers that do not exist yet are started, and all keep to the caller's cores.
  Team(int threads, Task task);
  Team(const Team&) = delete;
  // Withdraws the tasks that nobody has claimed, and waits for the others.
  ~Team();

  // A batch must be done before it is offered again. Lower batches are served first.
  void offer(int batch, int tasks);
  // Runs one task on this thread. False if all are claimed.
  bool work();
  // Throws what any task has thrown.
  bool is_done(int batch) const;
  // Sleeps until the condition holds. Only the end of a batch wakes it.
  void sleep_until(const std::function<bool()>& condition);

 private:
  const Task task_;
  Board* board_;
  std::unique_ptr<Board> own_board_;  // where no helper is to see it
};

// False if the condition does not hold in time.
bool spin_until(std::chrono::microseconds limit, const std::function<bool()>& condition);

}  // namespace gemscopy::cpu
