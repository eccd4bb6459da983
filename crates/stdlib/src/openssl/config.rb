module OpenSSL
  class ConfigError < OpenSSLError
  end

  # A file in the syntax of openssl.cnf.
  class Config
    include Enumerable

    DEFAULT_CONFIG_FILE = ENV.fetch("OPENSSL_CONF", "/etc/ssl/openssl.cnf").dup.freeze
    ESCAPES = { "n" => "\n", "r" => "\r", "b" => "\b", "t" => "\t" }.freeze
    PIECE = /"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|\\(.?)|\$[{(]?((?:\w+::)?\w*)[})]?|([^"'\\$]+)/m
    LONGEST_VALUE = 65_536
    DEEPEST_INCLUDE = 16
    private_constant :ESCAPES, :PIECE, :LONGEST_VALUE, :DEEPEST_INCLUDE

    class << self
      alias load new

      def parse(text) = allocate.__send__(:start, Primitive.pem_source(text))
      def parse_config(source) = parse(source).then { |config| config.sections.to_h { [it, config[it]] } }
    end

    def initialize(path = nil) = start(path ? File.binread(path) : "")

    def initialize_copy(_original) = freeze
    def sections = @sections.keys.map(&:dup)
    def [](section) = @sections.fetch(Primitive.to_str(section), {}).transform_values(&:dup)
    def to_s = @sections.map { |name, pairs| "[ #{name} ]\n#{pairs.map { |key, value| "#{key}=#{value}\n" }.join}\n" }.join
    def inspect = "#<#{self.class} sections=#{sections}>"

    def get_value(section, key)
      section, key = [section, key].map { Primitive.to_str(it) }
      (@sections.dig(section, key) || (ENV.fetch(key, nil) if section == "ENV") || @sections["default"][key])&.dup
    end

    def each
      return enum_for(:each) unless block_given?

      tap { @sections.each { |name, pairs| pairs.each { |key, value| yield [name.dup, key.dup, value.dup] } } }
    end

    private

    def start(text)
      @sections = { "default" => {} }
      @section = "default"
      read(text, 0)
      freeze
    end

    def read(text, depth)
      pending = +""
      text.b.delete_prefix("\xEF\xBB\xBF".b).each_line(chomp: true).chain([""]).with_index(1) do |line, number|
        next pending << line.chop if line[/\\*\z/].size.odd?

        read_line((pending + line)[/\A(?:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|\\.?|[^#])*/].strip, depth)
        pending = +""
      rescue ConfigError => error
        raise ConfigError, "error in line #{number}: #{error.message}", cause: nil
      end
    end

    def read_line(line, depth)
      case line
      when "" then nil
      when /\A\[([^\]]*)(\])?/
        raise ConfigError, "missing close square bracket" unless Regexp.last_match(2)

        @sections[@section = Regexp.last_match(1).strip] ||= {}
      when /\A\.include\b\s*=?\s*(.*)/ then include_files(expand(Regexp.last_match(1)), depth)
      when /\A(?:(\w+)::)?([^\s=]*)\s*=\s*(.*)/m
        section, key, value = Regexp.last_match.captures
        (@sections[section || @section] ||= {})[key] = expand(value, section || @section)
      else raise ConfigError, "missing equal sign"
      end
    end

    def include_files(path, depth)
      raise ConfigError, "includes are nested too deeply" if depth == DEEPEST_INCLUDE

      paths = File.directory?(path) ? Dir.glob("*.{cnf,conf}", base: path).map { File.join(path, it) } : [path]
      paths.each { read(File.binread(it), depth + 1) if File.file?(it) }
    end

    def expand(value, section = @section)
      value.scan(PIECE).each_with_object(+"") do |(double, single, escaped, variable, plain), text|
        text << (plain || (double || single)&.gsub(/\\(.)/m, '\1') || ESCAPES[escaped] || escaped || look_up(variable, section))
        raise ConfigError, "variable expansion too long" if text.bytesize > LONGEST_VALUE
      end
    end

    def look_up(variable, section)
      *named, key = variable.split("::")
      get_value(named[0] || section, key.to_s)&.b or raise ConfigError, "variable has no value"
    end
  end
end
