rules:
  - id: container.remove-volume
    title: Removes container volumes
    reason: Databases and uploads live in volumes, and there is no bin.
    safer: Leave out -v, or name the one volume.
    reaches: machine
    hermes_keys: [docker/podman volume rm/prune (volume data destruction)]
    forms:
      - {program: &engines [docker, podman, nerdctl], command: volume rm|remove|prune}
      - {program: *engines, command: [compose down|rm, rm, container rm, system|container|pod prune], flags: [-v, --volumes]}
      - {program: &composers [docker-compose, podman-compose], command: down|rm, flags: [-v, --volumes]}
      - {program: [sail, nhost], command: down, flags: [-v, --volumes]}
    match: [docker volume rm db, docker volume prune -f, docker compose -f a.yml down -v, docker-compose down --volumes, docker system prune --volumes]
    pass: [docker volume ls, docker compose down, "docker run -v a:/b alpine true"]

  - id: container.remove
    title: Removes a container
    reason: What it holds outside its volumes is lost.
    reaches: machine
    hermes_keys: [docker/podman rm (container destruction), docker compose rm (container destruction)]
    forms:
      - {program: *engines, command: [rm|remove, container|compose rm|remove, stack|service|pod|machine rm, swarm leave --force|-f]}
      - {program: *composers, command: rm}
    match: [docker rm -f web, docker container rm web, docker compose rm, docker stack rm shop]
    pass: [docker run --rm alpine true, docker rmi old]

  - id: container.stop
    title: Stops or restarts containers
    reason: Whatever they serve is interrupted.
    reaches: machine
    always: whole-rule
    traits: [only-interrupts]
    hermes_keys: [docker restart/stop/kill (container lifecycle), docker compose restart/stop/kill/down (container lifecycle)]
    forms:
      - {program: *engines, command: [stop|restart|kill, container|compose stop|restart|kill|down]}
      - {program: *composers, command: stop|restart|kill|down}
    match: [docker stop web, docker compose down, docker --log-level debug kill web, docker container restart web, docker-compose -p a stop]
    pass: [docker ps, docker compose up -d, docker logs stop, docker run --restart always alpine]

  - extends: container.prune
    program: *engines
    command: [system|container|image|builder|buildx|network|pod prune|reset, rmi -a|--all, image rm -a|--all]
    match: [docker system prune -af, docker container prune, docker image prune -a, podman system reset]
    pass: [docker system df, docker run alpine prune]
