require "rbconfig"
require "rutile/setup/distribution"
require "tmpdir"

module Rutile
  # `rutile --setup`: makes a whole Ruby installation of the folder above the executable's.
  class Setup
    CLIENTS = %w[micromamba mamba conda].freeze

    def initialize
      @root = Primitive.library_root
      @stamp = "#{@root}/#{Primitive.library_version}.sha256"
      @scratch = "#{@root}/setup"
    end

    # Takes the CRuby to copy from, or nil to find or fetch one.
    def run(ruby)
      make_folder(@root)
      File.open(@root) do |lock|
        lock.flock(File::LOCK_EX)
        install_library(ruby) unless File.exist?(@stamp) && File.read(@stamp).chomp == Pin::SHA256
        Primitive.write_c_headers(Primitive.own_c_header_folder)
        install_commands
      end
      puts "Rutile is set up in #{Primitive.installation_prefix}. Put #{RbConfig::CONFIG['bindir']} on PATH."
    rescue SystemCallError => error
      abort "rutile: cannot set up #{Primitive.installation_prefix}: #{error.message}"
    end

    private

    def install_library(ruby)
      remove(@scratch)
      source = ruby ? named(ruby) : nearby || fetched
      checksum = source.checksum
      unless checksum == Pin::SHA256
        abort "rutile: the libraries of this Ruby #{source.version} are not those of Ruby #{Pin::VERSION} as released. " \
              "Their checksum is #{checksum}, and should be #{Pin::SHA256}."
      end
      copy(source.files)
    ensure
      remove(@scratch)
    end

    def named(ruby) = Distribution.of(ruby) || abort("rutile: could not run #{ruby.inspect} as a Ruby")
    def nearby = Distribution.of(Primitive.lending_ruby)&.then { |found| found if found.version == Pin::VERSION && found.checksum == Pin::SHA256 }

    def fetched
      arguments = %W[create --yes --quiet --prefix #{@scratch}/ruby --override-channels --channel conda-forge ruby==#{Pin::VERSION}]
      CLIENTS.each do |client|
        case system(client, *arguments, out: :err)
        when true then return named("#{@scratch}/ruby/bin/ruby")
        when false then abort "rutile: #{client} could not fetch Ruby #{Pin::VERSION}"
        end
      end
      abort "rutile: the standard library comes from Ruby #{Pin::VERSION}. Name one with --setup=/path/to/ruby, " \
            "or install one of #{CLIENTS.join(', ')} to have it fetched."
    end

    # The standard library's folder appears last and at once, since that is what Rutile looks for. Installed gems stay.
    def copy(files)
      version = Primitive.library_version
      [@stamp, "#{@root}/#{version}", "#{Primitive.own_gem_folder}/specifications/default"].each { |path| remove(path) }
      files.each do |name, source|
        target = "#{name.start_with?("#{version}/") ? @scratch : @root}/#{name}"
        make_folder(File.dirname(target))
        remove(target)
        File.binwrite(target, File.binread(source), perm: File.executable?(source) ? 0o777 : 0o666)
      end
      make_folder("#{@scratch}/#{version}/#{RUBY_PLATFORM}")
      File.rename("#{@scratch}/#{version}", "#{@root}/#{version}")
      File.write(@stamp, "#{Pin::SHA256}\n")
    end

    def install_commands
      executable = Primitive.executable_path
      ruby = "#{File.dirname(executable)}/ruby"
      File.symlink(File.basename(executable), ruby) unless File.exist?(ruby)
      abort "rutile: #{ruby} is another Ruby, so no commands were installed beside it" unless File.identical?(ruby, executable)

      settings = ENV.keys.grep(/\A(?:RUBY|RUTILE_|GEM_|BUNDLE)/).to_h { |name| [name, nil] }
      exit(false) unless system(settings, executable, "-rrutile/setup/commands", "-e", "")
    end

    def make_folder(path)
      return if File.directory?(path)

      make_folder(File.dirname(path))
      Dir.mkdir(path)
    rescue Errno::EEXIST
      raise unless File.directory?(path)
    end

    def remove(path)
      Primitive.remove_tree(path)
    rescue Errno::ENOENT
      nil
    end
  end
  Primitive.set_ivar(Primitive, :setup, Setup)
  private_constant :Setup
end

class << Primitive
  def set_up(ruby) = @setup.new.run(ruby)
end
