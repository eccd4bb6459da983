# Chooses among installed gems by reading their specifications as text, which is far quicker than loading RubyGems.
class << Primitive
  # Hashes of a name, a version, the folders to load from and the specification's path; the newest first.
  def installed_gems = @installed_gems ||= gems_in(gem_homes)
  def active_gems = @active_gems ||= {}

  def gems_in(homes)
    gems = homes.flat_map do |home|
      Dir.glob("specifications/*.gemspec", base: home).filter_map { |file| read_gem(home, "#{home}/#{file}") }
    end
    gems.each_with_index.sort { |(a, i), (b, j)| compare_versions(b[:version], a[:version]).nonzero? || (i <=> j) }.map(&:first)
  end

  def read_gem(home, specification)
    stub = File.open(specification, "rb") { |file| file.first(2) }.find { |line| line.start_with?("# stub: ") } or return
    name, version, platform, folders = stub.force_encoding(Encoding::UTF_8).scrub.chomp.split(" ", 6).drop(2)
    return if folders.nil? || platform.end_with?("java")

    full_name = File.basename(specification, ".gemspec")
    folders = folders.split("\0").map { |folder| File.expand_path(folder, "#{home}/gems/#{full_name}") }
    { name:, version:, folders:, specification:, extensions: "#{home}/extensions", full_name: }
  rescue SystemCallError
    nil
  end

  # Pairs of a name and its requirements, such as ">= 1.2".
  def gem_dependencies(gem)
    keeping_last_match do
      File.binread(gem[:specification]).scan(/^\s*s\.add_runtime_dependency\(%q<([^>]+)>(.*)/).map do |name, rest|
        [name, rest.scan(/"([^"]+)"/).flatten]
      end
    end
  end

  def version_parts(version)
    keeping_last_match { version.scan(/\d+|[a-z]+/i) }.map { |part| part.match?(/\d/) ? part.to_i : part }
  end

  # A part with letters marks a prerelease, which comes before any number.
  def compare_versions(left, right)
    left, right = version_parts(left), version_parts(right)
    [left.size, right.size].max.times do |index|
      a, b = left[index] || 0, right[index] || 0
      return (a <=> b) || (String === a ? -1 : 1) unless a == b
    end
    0
  end

  def version_meets?(version, requirement)
    operator, wanted = requirement.split
    order = compare_versions(version, wanted)
    return order.public_send(operator == "=" ? "==" : operator, 0) unless operator == "~>"

    fixed = version_parts(wanted).take_while { |part| Integer === part }
    fixed.pop if fixed.size > 1
    order >= 0 && fixed.zip(version_parts(version)).all? { |part, actual| part == (actual || 0) }
  end

  def newest_release(gems) = gems.find { |gem| !gem[:version].match?(/[a-z]/i) } || gems.first

  # A gem that has the file and may still be used: under a lock file, or beside another version of itself, it may not.
  def gem_with(file)
    candidates = @locked_gems || installed_gems.select { |gem| (active_gems[gem[:name]] || gem) == gem }
    newest_release(candidates.select do |gem|
      built = file.end_with?(".so") && gem[:extensions] ? Dir.glob("*/*/#{gem[:full_name]}", base: gem[:extensions]) : []
      [*gem[:folders], *built.map { |folder| "#{gem[:extensions]}/#{folder}" }].any? { |at| loadable_file?("#{at}/#{file}") }
    end)
  end

  def activate_gem_with(file)
    gem = gem_with(file) unless @locked_gems
    return false unless gem

    chosen = choose_gems(gem, active_gems.dup)
    chosen.each_value { |one| load_path.concat(one[:folders] - load_path) unless active_gems.key?(one[:name]) }
    active_gems.update(chosen)
  end

  # Adds the gem and what it depends on to `chosen`. A dependency that is no installed gem may be a standard library.
  def choose_gems(gem, chosen)
    chosen[gem[:name]] = gem
    gem_dependencies(gem).each do |name, requirements|
      versions = chosen[name] ? [chosen[name]] : installed_gems.select { |other| other[:name] == name }
      fitting = newest_release(versions.select { |other| requirements.all? { |one| version_meets?(other[:version], one) } })
      next chosen[name] || choose_gems(fitting, chosen) if fitting
      next if versions.empty? || (!chosen[name] && default_gem_versions(name).any?)

      raise LoadError, "#{gem[:full_name]} needs #{name} (#{requirements.join(', ')}), but #{versions[0][:full_name]} is " \
                       "#{chosen[name] ? 'in use. Choose versions with a Gemfile' : 'installed. Run `gem install`'}."
    end
    chosen
  end

  # The versions of a gem that the standard library holds.
  def default_gem_versions(name)
    return [] if gem_layout.empty?

    files = Dir.glob("#{name}-[0-9]*.gemspec", base: "#{gem_layout[1]}/specifications/default")
    files.map { |file| file.delete_prefix("#{name}-").delete_suffix(".gemspec") }
  end

  def lock_advice
    return "It is in none of the gems of #{@lock_file}. Add its gem to the Gemfile." if @missing_gems.empty?

    "These gems of #{@lock_file} are not installed: #{@missing_gems.join(', ')}. Run `bundle install`."
  end
end
