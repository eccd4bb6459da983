# Describes this build of Ruby.
module RbConfig
  executable = Primitive.executable_path
  bindir, _, name = executable.rpartition("/")
  name = "ruby" if File.identical?(executable, "#{bindir}/ruby")
  prefix = Primitive.installation_prefix.dup
  cpu, os = RUBY_PLATFORM.split("-", 2)
  major, minor, teeny = RUBY_VERSION.split(".")
  api_version = Primitive.library_version
  library = Primitive.library_root

  TOPDIR = prefix
  CONFIG = {
    "MAJOR" => major, "MINOR" => minor, "TEENY" => teeny, "PATCHLEVEL" => RUBY_PATCHLEVEL.to_s,
    "ruby_version" => api_version, "RUBY_PROGRAM_VERSION" => RUBY_VERSION.dup,
    "RUBY_API_VERSION" => "#{major}.#{minor}",
    "ruby_install_name" => name, "RUBY_INSTALL_NAME" => name, "RUBY_BASE_NAME" => "rutile",
    "EXEEXT" => "", "DLEXT" => "so", "SOEXT" => "so", "PATH_SEPARATOR" => ":", "ENABLE_SHARED" => "no",
    "CROSS_COMPILING" => "no", "arch" => RUBY_PLATFORM.dup, "sitearch" => RUBY_PLATFORM.dup,
    "host" => RUBY_PLATFORM.dup, "host_cpu" => cpu, "host_os" => os, "target_cpu" => cpu, "target_os" => os,
    "prefix" => prefix, "exec_prefix" => prefix, "bindir" => bindir, "libdir" => "#{prefix}/lib",
    "datadir" => "#{prefix}/share", "sysconfdir" => "/etc", "rubylibprefix" => library,
    "rubylibdir" => "#{library}/#{api_version}", "rubyarchdir" => "#{library}/#{api_version}/#{RUBY_PLATFORM}",
    "archdir" => "#{library}/#{api_version}/#{RUBY_PLATFORM}", "sitedir" => "#{library}/site_ruby",
    "sitelibdir" => "#{library}/site_ruby/#{api_version}",
    "sitearchdir" => "#{library}/site_ruby/#{api_version}/#{RUBY_PLATFORM}",
    "vendordir" => "#{library}/vendor_ruby", "vendorlibdir" => "#{library}/vendor_ruby/#{api_version}",
    "vendorarchdir" => "#{library}/vendor_ruby/#{api_version}/#{RUBY_PLATFORM}",
    "topdir" => "#{library}/#{api_version}/#{RUBY_PLATFORM}", "libdirname" => "libdir", "mandir" => "#{prefix}/share/man",
    "ridir" => "#{prefix}/share/ri", "sbindir" => "#{prefix}/sbin", "localstatedir" => "/var",
    "build" => RUBY_PLATFORM.dup, "build_cpu" => cpu, "build_os" => os, "target" => RUBY_PLATFORM.dup,
    "RUBY_SO_NAME" => "rutile", "LIBEXT" => "a", "OBJEXT" => "o", "EXECUTABLE_EXTS" => "", "configure_args" => "",
    "program_transform_name" => "s,x,x,", "NULLCMD" => ":", "SHELL" => "/bin/sh", "LIBRUBY_RELATIVE" => "yes",
    "includedir" => "#{prefix}/include", "datarootdir" => "#{prefix}/share", "libexecdir" => "#{prefix}/libexec",
    "UNICODE_VERSION" => "17.0.0", "UNICODE_EMOJI_VERSION" => "17.0"
  }
  MAKEFILE_CONFIG = CONFIG.transform_values(&:dup)

  # Replaces `$(name)` and `${name}` in place.
  def self.expand(text, config = CONFIG)
    expanded = Primitive.keeping_last_match do
      text.gsub(/\$\$|\$\(\w+\)|\$\{\w+\}/) do |reference|
        name = reference[2..-2]
        next "$" if reference == "$$"

        config[name] ? expand(config[name].dup, config.except(name)) : reference
      end
    end
    expanded == text ? text : text.replace(expanded)
  end

  # Sets a key in both tables, expands again those that refer to it, and gives their names.
  def self.fire_update!(key, value, unexpanded = MAKEFILE_CONFIG, config = CONFIG)
    return if unexpanded[key] == value

    unexpanded[key] = value
    changed = [key]
    changed.each do |name|
      changed.concat(unexpanded.select { |_, text| text.include?("$(#{name})") || text.include?("${#{name}}") }.keys - changed)
    end
    changed.each { |name| config[name] = expand(unexpanded[name].dup, unexpanded) }
  end

  def self.ruby = "#{CONFIG['bindir']}/#{CONFIG['ruby_install_name']}"
end

Primitive.load_library("rbconfig/toolchain")

CROSS_COMPILING = nil
