# Users, groups and the system's configuration.
Primitive.etc_define_module

module Etc
  Passwd = Struct.new(:name, :passwd, :uid, :gid, :gecos, :dir, :shell)
  Group = Struct.new(:name, :passwd, :gid, :mem)

  module_function

  def getlogin = Primitive.etc_login || ENV["USER"]

  def getpwnam(name)
    Primitive.etc_user(Primitive.to_c_string(name)) || raise(ArgumentError, "can't find user for #{name}")
  end

  def getpwuid(id = Process.uid)
    Primitive.etc_user(Primitive.to_long(id)) || raise(ArgumentError, "can't find user for #{id}")
  end

  def getgrnam(name)
    Primitive.etc_group(Primitive.to_c_string(name)) || raise(ArgumentError, "can't find group for #{name}")
  end

  def getgrgid(id = Process.gid)
    Primitive.etc_group(Primitive.to_long(id)) || raise(ArgumentError, "can't find group for #{id}")
  end

  def getpwent = Primitive.etc_remaining(false).shift&.then { |name| Primitive.etc_user(name) }
  def getgrent = Primitive.etc_remaining(true).shift&.then { |name| Primitive.etc_group(name) }
  def setpwent = Primitive.etc_rewind(false)
  def endpwent = Primitive.etc_rewind(false)
  def setgrent = Primitive.etc_rewind(true)
  def endgrent = Primitive.etc_rewind(true)
  def passwd(&block) = block_given? ? Primitive.etc_iterate(:passwd, :getpwent, :setpwent, &block) : getpwent
  def group(&block) = block_given? ? Primitive.etc_iterate(:group, :getgrent, :setgrent, &block) : getgrent
  def nprocessors = Primitive.etc_processors
  def uname = %i[sysname nodename release version machine].zip(Primitive.etc_uname).to_h
  def sysconf(name) = Primitive.sys(Primitive.sys_configuration(nil, Primitive.to_c_int(name)), "sysconf")
  def confstr(name) = Primitive.sys(Primitive.sys_confstr(Primitive.to_c_int(name)), "confstr")
  def sysconfdir = "/etc"
  def systmpdir = "/tmp"
end

class IO
  def pathconf(name) = Primitive.sys(Primitive.sys_configuration(fileno, Primitive.to_c_int(name)), "fpathconf")
end

class << Primitive
  def etc_remaining(of_groups) = (@etc_cursors ||= {})[of_groups] ||= etc_names(of_groups)
  def etc_rewind(of_groups) = @etc_cursors&.delete(of_groups) && nil
  def etc_user(key) = Primitive.sys_user(key)&.then { |fields| Etc::Passwd.new(*etc_text(fields)) }
  def etc_group(key) = Primitive.sys_group(key)&.then { |fields| Etc::Group.new(*etc_text(fields)) }

  def etc_text(fields)
    fields.flatten.grep(String) { |text| text.force_encoding(Encoding::UTF_8) }
    fields
  end

  def etc_iterate(database, step, reset)
    Primitive.guard_recursion(database, Etc) do |nested|
      raise "parallel #{database} iteration" if nested

      Etc.public_send(reset)
      while (entry = Etc.public_send(step))
        yield entry
      end
    ensure
      Etc.public_send(reset)
    end
  end
end
