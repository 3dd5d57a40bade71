// All the connections of one listener: how many may come in, how much memory they may hold between
// them, and whether any is waiting for the thread.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <set>

#include "base/vigil.h"

namespace gemel {

/// No client gets a descriptor from this one on. The rest are kept for the engines' files.
int DescriptorsForClients();

/// For the listener's thread, unless a method says otherwise.
class Crowd final : public Lookout {
 public:
  /// A connection, which is in the crowd for as long as it lives.
  class Member {
   public:
    explicit Member(Crowd& crowd);
    Member(const Member&) = delete;
    virtual ~Member();

   protected:
    /// Says that the client has just sent or taken bytes, and how many now wait in either
    /// direction. If the crowd holds too much, those that have been silent longest are dropped.
    void NoteProgress(std::size_t held_bytes);

    /// Whether the client was seen to hang up while the thread was busy.
    bool has_hung_up() const { return has_hung_up_; }

   private:
    friend class Crowd;
    using Place = std::list<Member*>::iterator;

    /// Nothing if no more is to be read from it for now.
    virtual std::optional<int> DescriptorToWatch() = 0;
    /// Whether it is owed a turn or a reply.
    virtual bool is_waiting() const = 0;
    /// Closes the connection at once. The member must outlive the call.
    virtual void Drop() = 0;
    void Release();

    Crowd& crowd_;
    Place among_members_;
    std::optional<Place> among_holders_;
    std::size_t held_bytes_ = 0;
    bool has_hung_up_ = false;
  };

  Crowd();

  /// Whether a client that was given this descriptor may stay.
  bool Admits(int descriptor);

  bool IsStopping() const override { return is_stopping; }
  bool FindsClientsWaiting() override;
  std::shared_ptr<Roster> roster() const override { return roster_; }

  /// The descriptors at which new clients arrive.
  std::set<int> doors;

  // Any thread may use these.
  std::size_t size() const { return size_; }
  std::atomic<bool> is_stopping = false;
  /// Other threads that wait for a turn.
  std::atomic<int> waiting_callers = 0;

 private:
  std::list<Member*> members_;
  std::atomic<std::size_t> size_ = 0;
  /// Those that hold more than a little, in the order of their last progress.
  std::list<Member*> holders_;
  std::size_t held_bytes_ = 0;
  std::size_t most_held_bytes_;
  bool is_refusing_ = false;
  std::shared_ptr<Roster> roster_ = std::make_shared<Roster>();
};

}  // namespace gemel
