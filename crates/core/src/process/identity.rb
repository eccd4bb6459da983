# The process's own ids, limits and times.
module Process
  class << self
    def exit(...) = Kernel.exit(...)
    def exit!(...) = Kernel.exit!(...)
    def abort(...) = Kernel.abort(...)
    def maxgroups = Primitive.ivar(Primitive, :max_groups) || 65_536

    def maxgroups=(count)
      count = Primitive.to_c_int(count)
      raise ArgumentError, "maxgroups #{count} should be positive" if count <= 0

      Primitive.set_ivar(Primitive, :max_groups, [count, 65_536].min)
    end

    def uid=(user)
      Primitive.sys(Primitive.sys_set_uids(Primitive.process_user_id(user), -1))
    end

    def euid=(user)
      Primitive.sys(Primitive.sys_set_uids(-1, Primitive.process_user_id(user)))
    end

    def gid=(group)
      Primitive.sys(Primitive.sys_set_gids(Primitive.process_group_id(group), -1))
    end

    def egid=(group)
      Primitive.sys(Primitive.sys_set_gids(-1, Primitive.process_group_id(group)))
    end

    def groups=(groups)
      groups = Primitive.to_ary(groups)
      raise ArgumentError, "too many groups, #{maxgroups} max" if groups.size > maxgroups

      Primitive.sys(Primitive.sys_set_groups(*groups.map { |group| Primitive.process_group_id(group) }))
    end
  end

  module_function

  def pid = Primitive.own_pid
  def ppid = Primitive.parent_pid
  def uid = Primitive.sys_ids[0]
  def euid = Primitive.sys_ids[1]
  def gid = Primitive.sys_ids[2]
  def egid = Primitive.sys_ids[3]
  def groups = Primitive.sys(Primitive.sys_groups)

  def initgroups(user, group)
    Primitive.sys(Primitive.sys_init_groups(Primitive.to_c_string(user), Primitive.process_group_id(group))) &&
      Process.groups
  end

  def getpgid(pid) = Primitive.sys(Primitive.sys_getpgid(Primitive.to_c_int(pid)))
  def setpgid(pid, group) = Primitive.sys(Primitive.sys_setpgid(Primitive.to_c_int(pid), Primitive.to_c_int(group)))
  def getpgrp = Process.getpgid(0)
  def setpgrp = Process.setpgid(0, 0)
  def getsid(pid = nil) = Primitive.sys(Primitive.sys_getsid(Primitive.to_c_int(pid || 0)))
  def setsid = Primitive.sys(Primitive.sys_setsid)

  def getpriority(kind, id)
    Primitive.sys(Primitive.sys_priority(Primitive.to_c_int(kind), Primitive.to_c_int(id)), "getpriority")[0]
  end

  def setpriority(kind, id, priority)
    Primitive.sys(Primitive.sys_priority(*[kind, id, priority].map { Primitive.to_c_int(it) }), "setpriority")[0]
  end

  def getrlimit(resource)
    Primitive.sys(Primitive.sys_getrlimit(Primitive.process_constant("RLIMIT_", resource)), "getrlimit")
  end

  def times = Tms.new(*Primitive.sys_times)

  def setrlimit(resource, soft, hard = soft)
    limits = [soft, hard].map { |limit| Primitive.process_constant("RLIM_", limit) }
    Primitive.sys(Primitive.sys_setrlimit(Primitive.process_constant("RLIMIT_", resource), *limits), "setrlimit")
    nil
  end

  def argv0 = Primitive.ivar(Primitive, :original_program_name)

  def setproctitle(title)
    Primitive.set_process_title(Primitive.to_c_string(title))
    title
  end

  def warmup
    GC.start
    true
  end

  module UID
    module_function

    def rid = Process.uid
    def eid = Process.euid
    def from_name(name) = Primitive.process_user_id(name)
  end

  module GID
    module_function

    def rid = Process.gid
    def eid = Process.egid
    def from_name(name) = Primitive.process_group_id(name)
  end

  module Sys
    module_function

    def getuid = Process.uid
    def geteuid = Process.euid
    def getgid = Process.gid
    def getegid = Process.egid
  end
end

Primitive.define_global(:$$, :own_pid, nil)

class << Primitive
  def process_user_id(user)
    name = Primitive.try_str(user) or return Primitive.to_long(user)
    Primitive.sys_user(name)&.at(2) or raise ArgumentError, "can't find user for #{name}"
  end

  def process_group_id(group)
    name = Primitive.try_str(group) or return Primitive.to_long(group)
    Primitive.sys_group(name)&.at(2) or raise ArgumentError, "can't find group for #{name}"
  end

  # A number, or the constant of Process that a name stands for.
  def process_constant(prefix, value)
    name = Primitive.is_a?(value, Symbol) ? value.name : Primitive.try_str(value)
    return Primitive.to_int(value) unless name
    return Process.const_get(prefix + name) if Process.constants.include?(:"#{prefix}#{name}")

    raise ArgumentError, "invalid resource #{prefix == "RLIM_" ? "value" : "name"}: #{name}"
  end
end
