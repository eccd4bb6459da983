class << Primitive
  # The arguments of `spawn`, `exec`, `system` and `popen`, checked and made ready for the system call.
  class Launch
    attr_reader :name

    def initialize(arguments, options = {})
      arguments = arguments.dup
      arguments.pop if (trailing = Primitive.try_hash(arguments.last))
      arguments.shift if (environment = Primitive.try_hash(arguments.first))
      raise ArgumentError, "wrong number of arguments (given 0, expected 1+)" if arguments.empty?

      @environment = (environment || {}).map { |name, value| variable(name, value) }
      read_command(*arguments)
      @limits = []
      @sources = {}
      [options, trailing || {}].each { |table| table.each_pair { |key, value| read_option(key, value) } }
    end

    def spawn = start { Primitive.sys_spawn(self) }

    def exec
      Primitive.io_flush_all
      Primitive.io_flush_every_heap
      start { Primitive.sys_exec(self) }
    end

    private

    def start
      opened = []
      Primitive.blocking_point
      @redirections = @sources.keys.map { |target| [target, descriptor_for(target, opened)] }
      @redirections.each do |target, source|
        Primitive.io_set_nonblocking(source, false) if source && source > 2 && target <= 2
      end
      raise Errno::ENOENT, @directory if @directory && !File.exist?(@directory)

      @program = locate(@program)
      result = yield
      if result == -Errno::ENOEXEC::Errno
        # As with execvp, a script that names no interpreter is a shell script. Its arguments stay as they are.
        @arguments = ["sh", @program, *@arguments.drop(1)]
        @program = "/bin/sh"
        result = yield
      end
      Primitive.sys(result, @name)
    ensure
      opened.each(&:close)
    end

    def variable(name, value)
      name = Primitive.to_c_string(name)
      raise ArgumentError, "environment name contains a equal : #{name}" if name.include?("=")

      [name, value.nil? ? nil : Primitive.to_c_string(value)]
    end

    # Only a lone string can reach the shell.
    def read_command(first, *rest)
      pair = Primitive.try_ary(first)
      raise ArgumentError, "wrong first argument" if pair && pair.size != 2

      @program = Primitive.to_path(pair ? pair[0] : first)
      @arguments = [pair ? pair[1] : @program, *rest].map { |argument| Primitive.to_c_string(argument) }
      @name = @program
      return if pair || !rest.empty?

      words = @program.b.split
      if needs_shell?(@program.b, words.first)
        @arguments = ["sh", "-c", @program]
        @program = "/bin/sh"
      else
        @arguments = words.map { |word| word.force_encoding(@program.encoding) }
        @name = @program = @arguments.first || ""
      end
    end

    def needs_shell?(line, first_word)
      builtins = %w[
        ! . : alias bg break case cd command continue do done elif else esac eval exec exit export fc fg fi for getopts
        hash if in jobs read readonly return set shift then times trap type ulimit umask unalias unset until wait while
      ]
      line.match?(/[*?{}\[\]<>()~&|\\$;'`"\n#]|\A\s*[^\s\/=]+=/) || builtins.include?(first_word)
    end

    def locate(program)
      return program if program.include?("/")

      path = @environment.assoc("PATH")&.last || ENV["PATH"] || "/usr/local/bin:/usr/bin:/bin"
      candidates = path.b.split(":", -1).map do |directory|
        File.expand_path("#{directory.empty? ? "." : directory}/#{program.b}".b)
      end
      candidates.find { |file| File.file?(file) && File.executable?(file) } or raise Errno::ENOENT, @name
    end

    def read_option(key, value)
      case key
      when :chdir then @directory = Primitive.to_path(value)
      when :umask then @umask = Primitive.to_c_int(value)
      when :uid then @uid = Primitive.process_user_id(value)
      when :gid then @gid = Primitive.process_group_id(value)
      when :unsetenv_others then @unsetenv_others = Primitive.process_flag(key, value)
      when :close_others then @close_others = Primitive.process_flag(key, value)
      when :pgroup then read_group(value)
      when :in, :out, :err, Integer, IO, Array then redirect(key, value)
      when Symbol then read_limit(key, value)
      else Primitive.responds_to?(key, :to_io) ? redirect(key, value) : raise(ArgumentError, "wrong exec option")
      end
    end

    def read_group(value)
      @group = value == true ? 0 : value && Primitive.to_c_int(value)
      raise ArgumentError, "negative process group ID : #{@group}" if @group && @group < 0
    end

    def read_limit(key, value)
      raise ArgumentError, "wrong exec option symbol: #{key}" unless key.start_with?("rlimit_")
      raise ArgumentError, "wrong exec rlimit option: #{key}" unless Process.const_defined?(key.upcase)

      soft, hard = Primitive.try_ary(value) || [value]
      @limits << [Process.const_get(key.upcase), Primitive.to_int(soft), Primitive.to_int(hard || soft)]
    end

    def number_of(stream)
      fd = %i[in out err].index(stream) || (stream if Primitive.is_a?(stream, Integer))
      raise ArgumentError, "negative file descriptor" if fd && fd < 0
      return Primitive.to_c_int(fd) if fd

      io = IO.try_convert(stream) or raise ArgumentError, "wrong exec redirect"
      raise ArgumentError, "duplex IO doesn't correspond to an fd" if Primitive.ivar(io, :write_side)

      Primitive.io_settle(io)
      Primitive.io_fd(io)
    end

    # A descriptor, nil to close the target, `[:child, target]`, or the arguments of `File.new`.
    def source_of(value, targets)
      case value
      when :close then nil
      when :in, :out, :err, Integer then number_of(value)
      when Symbol then raise ArgumentError, "wrong exec redirect symbol: #{value}"
      when String then [value, (targets - [1, 2]).empty? ? "w" : "r", 0o644]
      when Array
        return [:child, number_of(value[1])] if value[0] == :child

        [Primitive.to_path(value[0]), value[1] || "r", value[2] || 0o644]
      else Primitive.responds_to?(value, :to_io) ? number_of(value) : raise(ArgumentError, "wrong exec redirect action")
      end
    end

    def redirect(key, value)
      first, *others = targets = (Primitive.is_a?(key, Array) ? key : [key]).map { |stream| number_of(stream) }
      source = source_of(value, targets)
      targets.each { |target| raise ArgumentError, "fd #{target} specified twice" if @sources.key?(target) }
      @sources[first] = source if first
      others.each { |target| @sources[target] = source && [:child, first] }
    end

    def descriptor_for(target, opened, depth = 0)
      raise ArgumentError, "cyclic child fd redirection from #{target}" if depth > @sources.size

      source = @sources.fetch(target, target)
      return source unless Primitive.is_a?(source, Array)
      return descriptor_for(source[1], opened, depth + 1) if source[0] == :child

      opened << File.new(*source)
      @sources[target] = opened.last.fileno
    end
  end
end
