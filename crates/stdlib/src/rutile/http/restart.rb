module Rutile::HTTP
  # Runs the program afresh in the same process, which keeps the listeners and the connections that are between requests.
  module Restart
    # Holds the number of a file in memory that lists the descriptors, since there may be too many for a variable.
    VARIABLE = "RUTILE_HTTP_HANDOVER"

    class << self
      # Tells apart servers that ask for any free port, by the order in which they start.
      def key(address) = [address, (@starts ||= Hash.new(0))[address] += 1]

      # The listener and the connections that the last run left under this key, or none.
      def inherit(key) = (inheritance.delete(key) || []).map { Socket.for_fd(it) }

      # Their clients would wait for ever.
      def close_unclaimed = inheritance.keys.each { |key| inherit(key).each(&:close) }

      def bequeath(key, descriptors) = (@bequest ||= {})[key] = descriptors

      # Comes while a server starts, since a deploy may later replace the executable or a link to the directory.
      def prepare
        @command ||= begin
          arguments, environment, directory = Primitive.invocation
          arguments && environment && directory && command(words(arguments), variables(environment), directory)
        end
      end

      def run
        program, arguments, environment, directory = @command
        # Otherwise a second signal would end the next run while it loads.
        %w[USR1 USR2].each { Signal.trap(it, "IGNORE") }
        Primitive.run_exit_handlers(nil)
        list = File.for_fd(Primitive.sys(Primitive.http_memory_file, "restarting"), "r+b")
        list.syswrite(Marshal.dump(@bequest))
        list.sysseek(0)
        kept = [list, *@bequest.values.flatten.map { IO.for_fd(it) }].each { it.close_on_exec = false }
        environment = environment.merge(VARIABLE => kept.first.fileno.to_s)
        Process.exec(environment, [program, arguments.first], *arguments.drop(1), chdir: directory, unsetenv_others: true)
      end

      private

      def words(text) = text.split("\0", -1)[...-1]
      def variables(text) = words(text).map { it.split("=", 2) }.select { it.size == 2 }.to_h

      def command(arguments, environment, directory)
        # The shell's name for the directory may go through a link that a deploy will point elsewhere.
        named = environment["PWD"]
        [Primitive.executable_path, arguments, environment, named && File.identical?(named, directory) ? named : directory]
      end

      def inheritance
        @inheritance ||= (number = ENV.delete(VARIABLE)) ? read_list(Integer(number)) : {}
      end

      def read_list(number)
        sockets = IO.open(number, "rb") { Marshal.load(it.read) }
        sockets.each_value { |numbers| numbers.each { IO.for_fd(it, autoclose: false).close_on_exec = true } }
      end
    end
  end
end
