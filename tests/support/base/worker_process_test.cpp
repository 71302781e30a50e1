#include "support/base/worker_process.h"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "support/base/error_text.h"

namespace lw::inline base {
namespace {

std::optional<Message> ask(WorkerProcess& worker, const Message& message) {
  worker.send(message);
  return worker.receive(std::chrono::minutes(1));
}

pid_t ask_for_pid(WorkerProcess& worker, const std::string& command = "pid") {
  return std::stoi(ask(worker, {command}).value_or(Message{}).at(0));
}

TEST(WorkerProcess, CarriesMessagesOfAnySizeAndContent) {
  WorkerProcess worker(ECHO_WORKER);
  for (const Message& message :
       {Message{}, Message{"", std::string("a\0\n", 3)}, Message{std::string(3 << 20, 'x'), "y"}}) {
    EXPECT_TRUE(ask(worker, message) == message);
  }
}

TEST(WorkerProcess, SaysHowTheChildEndedAndStartsAnother) {
  WorkerProcess worker(ECHO_WORKER);
  EXPECT_FALSE(ask(worker, {"crash"}));
  EXPECT_TRUE(worker.has_ended());
  worker.send({"to nobody"});
  EXPECT_EQ(worker.stop(), "Aborted");
  EXPECT_FALSE(ask(worker, {"exit"}));
  EXPECT_EQ(worker.stop(), "exit status 3");
  EXPECT_EQ(ask(worker, {"again"}), Message{"again"});
}

TEST(WorkerProcess, NeverBlocksOnAChildThatHangs) {
  WorkerProcess worker(ECHO_WORKER);
  ask_for_pid(worker, "hang");
  worker.send({std::string(3 << 20, 'x')});
  EXPECT_FALSE(worker.receive(std::chrono::milliseconds(10)));
  EXPECT_FALSE(worker.has_ended());
  EXPECT_EQ(worker.stop(), "Killed");
}

TEST(WorkerProcess, IsOutsideTheTerminalsProcessGroup) {
  WorkerProcess worker(ECHO_WORKER);
  EXPECT_NE(getpgid(ask_for_pid(worker)), getpgrp());
}

TEST(WorkerProcess, OutlivesTheThreadThatStartedIt) {
  WorkerProcess worker(ECHO_WORKER);
  pid_t first = 0;
  std::thread([&] { first = ask_for_pid(worker); }).join();
  EXPECT_EQ(ask_for_pid(worker), first);
}

TEST(WorkerProcess, AHungChildDiesWithItsKilledParent) {
  // Orphans become this process's children, so it can wait for them.
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  const pid_t parent = fork();
  if (parent == 0) {
    WorkerProcess worker(ECHO_WORKER);
    ask_for_pid(worker, "hang");
    kill(getpid(), SIGKILL);
  }
  int status = 0;
  ASSERT_EQ(waitpid(parent, &status, 0), parent);
  ASSERT_EQ(WTERMSIG(status), SIGKILL);
  EXPECT_GT(wait(&status), 0);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(WorkerProcess, NamesAMissingProgram) {
  WorkerProcess worker("/no/such/worker");
  EXPECT_EQ(error_text([&] { worker.send({}); }),
            "cannot start the worker /no/such/worker: No such file or directory");
}

TEST(WorkerProcess, IsToldItsParentAndRefusesToStartWithoutOne) {
  WorkerProcess worker(ECHO_WORKER, {"service"});
  EXPECT_EQ(ask(worker, {"last argument"}), Message{"--parent=" + std::to_string(getpid())});
  EXPECT_EQ(error_text([] { connect_to_parent({}); }),
            "this program is a worker that Loopwright starts by itself");
}

}  // namespace
}  // namespace lw::inline base
