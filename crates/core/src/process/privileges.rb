# Changing the real, effective and saved ids of the user and of the group.
module Process
  module UID
    module_function

    def change_privilege(user) = Primitive.process_set_ids(:user, user, user, user) && user
    def grant_privilege(user) = Primitive.process_grant(:user, user)
    def re_exchange = Primitive.process_exchange(:user)
    def switch(&) = Primitive.process_switch(:user, &)
    def re_exchangeable? = true
    def sid_available? = true

    singleton_class.alias_method :eid=, :grant_privilege
  end

  module GID
    module_function

    def change_privilege(group) = Primitive.process_set_ids(:group, group, group, group) && group
    def grant_privilege(group) = Primitive.process_grant(:group, group)
    def re_exchange = Primitive.process_exchange(:group)
    def switch(&) = Primitive.process_switch(:group, &)
    def re_exchangeable? = true
    def sid_available? = true

    singleton_class.alias_method :eid=, :grant_privilege
  end

  module Sys
    module_function

    def setuid(user) = Primitive.sys(Primitive.sys_setuid(Primitive.process_user_id(user))) && nil
    def setgid(group) = Primitive.sys(Primitive.sys_setgid(Primitive.process_group_id(group))) && nil
    def seteuid(user) = Primitive.process_set_ids(:user, -1, user, -1) && nil
    def setegid(group) = Primitive.process_set_ids(:group, -1, group, -1) && nil
    def setreuid(real, effective) = Primitive.process_set_pair(:user, real, effective) && nil
    def setregid(real, effective) = Primitive.process_set_pair(:group, real, effective) && nil
    def setresuid(real, effective, saved) = Primitive.process_set_ids(:user, real, effective, saved) && nil
    def setresgid(real, effective, saved) = Primitive.process_set_ids(:group, real, effective, saved) && nil
  end
end

class << Primitive
  def process_id(kind, id) = kind == :group ? process_group_id(id) : process_user_id(id)

  def process_set_ids(kind, *ids)
    ids.map! { |id| process_id(kind, id) }
    sys(kind == :group ? sys_set_gids(*ids) : sys_set_uids(*ids))
  end

  # As in setreuid(2), the saved id follows the effective one, unless that only returns to the real one.
  def process_set_pair(kind, real, effective)
    real, effective = process_id(kind, real), process_id(kind, effective)
    old_real, old_effective = process_ids(kind)
    keeps_saved = real == -1 && [-1, old_real].include?(effective)
    saved = effective == -1 ? old_effective : effective
    process_set_ids(kind, real, effective, keeps_saved ? -1 : saved)
  end

  # Real, effective and saved.
  def process_ids(kind) = sys(kind == :group ? sys_gids : sys_uids)

  # An id other than the real one is saved too, so that it can be regained.
  def process_grant(kind, id)
    number = process_id(kind, id)
    process_set_ids(kind, -1, number, number == process_ids(kind)[0] ? -1 : number) && id
  end

  def process_exchange(kind)
    real, effective = process_ids(kind)
    process_set_ids(kind, effective, real, real) && real
  end

  def process_switch(kind)
    real, effective, saved = process_ids(kind)
    other = real == effective ? saved : real
    raise Errno::EPERM if other == effective

    process_set_ids(kind, -1, other, -1)
    return effective unless block_given?

    begin
      yield
    ensure
      process_set_ids(kind, -1, effective, -1)
    end
  end
end
